package forge

import (
	"fmt"
	"slices"
	"testing"

	"github.com/viaduct-build/viaduct/internal/record"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestEachKindTakesOnlyItsOwnToken(t *testing.T) {
	environ := []string{"GH_TOKEN=gh", "GITEA_TOKEN= gitea\n"}
	Equal(t, "GitHub's", TokenFor(KindGitHub, environ), "gh")
	Equal(t, "GitHub's first choice", TokenFor(KindGitHub, append(environ, "GITHUB_TOKEN=first")), "first")
	Equal(t, "Gitea's", TokenFor(KindGitea, environ), "gitea")
	Equal(t, "Gitea's, beside GitHub's", TokenFor(KindGitea, environ[:1]), "")
	Equal(t, "an unknown kind's", TokenFor("other", environ), "")
	all := slices.Sorted(slices.Values(TokenVariables()))
	Equal(t, "all", fmt.Sprint(all), "[GH_TOKEN GITEA_TOKEN GITHUB_TOKEN GITLAB_TOKEN]")
}

func TestKindOf(t *testing.T) {
	Equal(t, "github.com", KindOf("", "https://github.com/a/b"), KindGitHub)
	Equal(t, "another host", KindOf("", "https://github.com.example/a/b"), "")
	Equal(t, "Forgejo", KindOf("Forgejo", "https://x.test/a/b"), KindGitea)
}

func TestDownloadsURL(t *testing.T) {
	for page, want := range map[record.Page]string{
		{Kind: KindGitHub, Repository: "https://x.test/a/b"}:   "https://x.test/a/b/releases/download/x/v1%2B2",
		{Kind: KindGitea, Repository: "https://x.test/a/b"}:    "https://x.test/a/b/releases/download/x%2Fv1%2B2",
		{Kind: KindGitHub, Repository: "https://x.test/a/b/c"}: "is no repository",
		{Kind: KindGitea, Repository: "https://x.test/a"}:      "is no repository",
		{Repository: "https://x.test/a/b"}:                     "must be github, gitlab or gitea",
	} {
		page.Tag = "x/v1+2"
		Contains(t, fmt.Sprint(DownloadsURL(page)), want)
	}
}
