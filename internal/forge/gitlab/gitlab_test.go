package gitlab_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/forge/gitlab"
	"github.com/viaduct-build/viaduct/internal/record"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestLocate(t *testing.T) {
	for _, c := range []struct{ address, server, want string }{
		{"https://a.test/g/sub/p", "", "https://a.test/api/v4/projects/g%2Fsub%2Fp"},
		{"https://a.test/lab/g/p", "https://a.test/lab/", "https://a.test/lab/api/v4/projects/g%2Fp"},
		{"https://a.test/labs/p", "https://a.test/lab", "https://a.test/api/v4/projects/labs%2Fp"},
		{"https://a.test/g", "", ""},
		{"https://a.test", "", ""},
		{"https://a.test/g/p/-/releases", "", ""},
	} {
		got := ""
		if p, ok := gitlab.Locate(Must(url.Parse(c.address)), []string{"CI_SERVER_URL=" + c.server}); ok {
			got = p.API()
		}
		Equal(t, c.address, got, c.want)
	}
}

func TestAJobsTokenStaysWithItsGitLab(t *testing.T) {
	job := []string{"CI_SERVER_URL=https://a.test", "CI_JOB_TOKEN=job"}
	own, _ := gitlab.Locate(Must(url.Parse("https://a.test/g/p")), job)
	other, _ := gitlab.Locate(Must(url.Parse("https://a.test.b.test/g/p")), job)
	takes := fmt.Sprint(own.Takes("job"), other.Takes("job"), other.Takes("personal"))
	Equal(t, "who takes it", takes, "true false true")
}

func TestOnlyThisProjectsJobKnowsATagsCommit(t *testing.T) {
	job := []string{"CI_PROJECT_URL=https://a.test/g/p", "CI_COMMIT_TAG=v1", "CI_COMMIT_SHA=c0ffee"}
	own, _ := gitlab.Locate(Must(url.Parse("https://a.test/g/p")), job)
	other, _ := gitlab.Locate(Must(url.Parse("https://a.test/g/other")), job)
	Equal(t, "the job's tag", own.JobsCommit("v1"), "c0ffee")
	Equal(t, "another tag", own.JobsCommit("v2"), "")
	Equal(t, "another project", other.JobsCommit("v1"), "")
}

// The rule is FILEPATH_REGEX in GitLab's app/models/releases/link.rb.
func TestTheNamesThatALinkTakes(t *testing.T) {
	longest := strings.Repeat("a", 127)
	for name, want := range map[string]bool{
		"ctl": true, longest: true, longest + "a": false, "ko": false, "a+b": false, "ctl_": false,
	} {
		Equal(t, name, gitlab.Project{}.CheckFile(record.File{PageName: name}) == nil, want)
	}
}
