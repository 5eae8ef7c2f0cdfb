package gitlab_test

import (
	"fmt"
	"net/url"
	"testing"

	"github.com/viaduct-build/viaduct/internal/forge/gitlab"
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
	Equal(t, "who takes it", fmt.Sprint(own.Takes("job"), other.Takes("job"), other.Takes("personal")), "true false true")
}
