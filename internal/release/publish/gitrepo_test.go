package publish_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/publish"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

var (
	formula   = record.GitFile{Path: "app.rb"}
	helmIndex = record.GitFile{Path: "index.yaml", IsIndex: true}
)

func TestAYankedReleaseKeepsNoFileFromAnOlderOne(t *testing.T) {
	t.Parallel()
	p := newTap(t)
	p.release("v1.1.0", formula)
	Must(publish.Yanker{At: p.site()}.Yank(t.Context(), noteOf("v1.1.0"))) // it could not reach the repository
	p.release("v1.0.1", formula)
	Equal(t, "the file", p.read("app.rb"), "v1.0.1")
}

func TestALateRunTakesAFileWhoseOwnerIsYankedMeanwhile(t *testing.T) {
	t.Parallel()
	p := newTap(t)
	p.release("v1.2.0", formula)
	p.before("copy v1.1.0/SHA256SUMS", func() {
		p.before("swap v1.1.0/release.json", func() { p.yank("v1.2.0") })
	})
	p.release("v1.1.0", formula)
	Equal(t, "the file", p.read("app.rb"), "v1.1.0")
}

func TestARunThatIsYankedMeanwhileCommitsNothing(t *testing.T) {
	t.Parallel()
	p := newTap(t)
	p.before("copy v1.0.0/SHA256SUMS", func() { p.yank("v1.0.0") })
	Contains(t, fmt.Sprint(p.publish(p.spec("v1.0.0", "text", formula))), "was yanked")
	Equal(t, "the commits", p.git("-C", p.url, "log", "--format=%s"), "first\n")
}

func TestAFileOnABranchGoesByCommits(t *testing.T) {
	t.Parallel()
	p := newTap(t)
	for i, version := range []string{"v3.0.0", "v2.0.0", "v1.0.0"} {
		spec := p.spec(version, version, record.GitFile{Path: "app.yaml", Branch: "main"})
		spec.CommitTime = spec.CommitTime.Add(time.Duration(i) * time.Hour)
		Check(t, p.publish(spec))
	}
	Equal(t, "the file", p.read("app.yaml"), "v1.0.0")
	p.yank("v1.0.0")
	Equal(t, "the file after a yank", p.read("app.yaml"), "v2.0.0")
}

func TestOnlyAReleaseThatHadAFileInheritsIt(t *testing.T) {
	t.Parallel()
	p := newTap(t)
	p.release("v1.0.0", formula)
	p.release("v1.1.0-rc.1", record.GitFile{Path: "other.rb"})
	p.release("v1.1.0", formula)
	p.yank("v1.1.0")
	Equal(t, "the file", p.read("app.rb"), "v1.0.0")
}

func TestAFileIsInheritedUnderAnotherAddress(t *testing.T) {
	t.Parallel()
	p, elsewhere := newTap(t), newTap(t)
	p.release("v1.0.0", formula)
	other := p.spec("v1.0.1", "another repository's", formula)
	other.GitRepos[0].URL = elsewhere.url
	Check(t, p.publish(other))
	p.url = "file://" + p.url
	p.release("v1.1.0", formula)
	p.yank("v1.1.0")
	Equal(t, "the file", p.read("app.rb"), "v1.0.0")
}

func TestAnIndexEntryWithAnotherDigest(t *testing.T) {
	t.Parallel()
	p := newTap(t)
	p.release("v1.0.0", helmIndex)
	ours := p.read("index.yaml")
	theirs := strings.Replace(ours, "digest: ", "digest: other\n    was: ", 1)
	Equal(t, "the findings", p.verified("v1.0.0"), "<nil>")
	p.edit("index.yaml", "")
	Contains(t, p.verified("v1.0.0"), "it does not list demo 1.0.0")
	p.edit("index.yaml", theirs)
	Contains(t, p.verified("v1.0.0"), "with another digest")

	p.force = true
	p.release("v1.0.0", helmIndex)
	Equal(t, "the index after a forced run", p.read("index.yaml"), ours)
	p.edit("index.yaml", theirs)
	p.yank("v1.0.0")
	Equal(t, "the index after a yank", p.read("index.yaml"), theirs)
}

func TestWhichReleasesAFileNames(t *testing.T) {
	t.Parallel()
	p := newTap(t)
	for _, version := range []string{"v1.0.0", "v1.1.0", "v1.2.0"} {
		Check(t, p.publish(p.spec(version, "no version", formula)))
	}
	p.edit("app.rb", `version "1.0.0"`)
	named := fmt.Sprint(p.isNamed("v1.0.0"), p.isNamed("v1.1.0"), p.isNamed("v1.2.0"))
	Equal(t, "the one in the text, another, and the owner", named, "true false true")
}

func TestTheProbeFindsALoginThatCannotCommit(t *testing.T) {
	t.Parallel()
	p := newTap(t)
	spec := p.spec("v1.0.0", "text", formula)
	probe := func() string {
		onlyTheTap := publish.To{Destinations: []publish.Destination{Must(p.access().Open(spec.Destinations()[0]))}}
		return fmt.Sprint(onlyTheTap.Probe(t.Context(), publish.Probe{Spec: spec, Writes: true}))
	}
	Equal(t, "the probe", probe(), "<nil>")
	spec.GitRepos[0].TokenEnv = "TAP_TOKEN"
	Contains(t, probe(), "TAP_TOKEN", "empty or not set")

	spec.GitRepos[0].TokenEnv = ""
	p.git("config", "--global", "remote.origin.receivepack", "echo it is read-only >&2; false")
	Contains(t, probe(), "it is read-only")
}

// Whoever can write to the store chooses the address and the variable that a record names.
func TestAReadersTokenGoesOnlyToItsOwnRepositories(t *testing.T) {
	t.Parallel()
	var sent atomic.Value
	host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		sent.Store(password)
		w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer host.Close()
	place := record.Destination{Kind: record.KindGitRepo, GitRepo: &record.GitRepo{URL: host.URL, TokenEnv: "THEIRS"}}
	access := publish.Access{FromRecord: true, Environ: append(Environ(t), "THEIRS=theirs", "OURS=ours")}
	for ownURL, want := range map[string]string{host.URL: "ours", host.URL + "/other": ""} {
		sent.Store("no request")
		access.Own.TokenEnvs = map[string]string{ownURL: "OURS"}
		to := publish.To{Destinations: []publish.Destination{Must(access.Open(place))}}
		Contains(t, fmt.Sprint(to.CheckLogins(t.Context())), "git clone failed")
		Equal(t, "what is sent if the config names "+ownURL, fmt.Sprint(sent.Load()), want)
	}
}
