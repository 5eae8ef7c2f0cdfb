package record

import (
	"path"
	"slices"

	"github.com/viaduct-build/viaduct/internal/version"
)

// GitRepo is one branch of a git repository, to which a release commits files.
type GitRepo struct {
	URL      string    `json:"url"`
	ToBranch string    `json:"toBranch,omitempty"` // empty for the repository's default branch
	TokenEnv string    `json:"tokenEnv,omitempty"` // the name of a variable, and never its value
	Files    []GitFile `json:"files"`
}

// GitFile is a file to render and commit.
type GitFile struct {
	Path   string `json:"path"`   // in the repository
	Name   string `json:"name"`   // of the rendered text, among the release's files
	Source string `json:"source"` // the hash of its Tree
	// IsIndex marks a Helm index, to which a release adds its entries. Any other file is replaced.
	IsIndex     bool   `json:"isIndex,omitempty"`
	Branch      string `json:"branch,omitempty"` // every commit on it writes the file, and no other
	Prereleases bool   `json:"prereleases,omitempty"`
}

// CommittedDir is the folder, in a release's, of the files that go to git repositories.
const CommittedDir = "gitRepos"

// File returns the rendered text, as it is planned.
func (f GitFile) File() File { return File{Name: f.Name, Kind: KindCommitted} }

// Address names the repository and its branch.
func (g GitRepo) Address() string {
	if g.ToBranch == "" {
		return g.URL
	}
	return g.URL + "#" + g.ToBranch
}

// Destination returns the repository as a record lists it.
func (g GitRepo) Destination() Destination {
	return Destination{Kind: KindGitRepo, Address: g.Address(), GitRepo: &g}
}

// Show names one of the repository's files.
func (g GitRepo) Show(f GitFile) string { return g.Address() + ":" + path.Clean(f.Path) }

// GitFileAt returns the file that the release commits to a path of the repository at an address.
func (r *Release) GitFileAt(address, name string) (GitFile, bool) {
	return gitFileIn(r.GitRepos(), address, name)
}

func gitFileIn(repos []GitRepo, address, name string) (GitFile, bool) {
	for _, g := range repos {
		i := slices.IndexFunc(g.Files, func(f GitFile) bool { return f.Path == name })
		if i >= 0 && g.Address() == address {
			return g.Files[i], true
		}
	}
	return GitFile{}, false
}

// GitRepos returns those among the release's destinations.
func (r *Release) GitRepos() (repos []GitRepo) {
	for _, d := range r.Destinations {
		if d.GitRepo != nil {
			repos = append(repos, *d.GitRepo)
		}
	}
	return repos
}

// KeepGitFiles adds the files that an earlier run of the release has committed, so that a yank still finds them.
func (r *Release) KeepGitFiles(earlier *Release) {
	for _, g := range earlier.GitRepos() {
		for _, f := range g.Files {
			if _, has := r.GitFileAt(g.Address(), f.Path); has {
				continue
			}
			ours := r.gitRepoLike(g)
			ours.Files = append(ours.Files, f)
			rendered, _ := earlier.File(f.Name)
			r.AddIfMissing(rendered)
		}
	}
}

// gitRepoLike returns the release's destination at the address of g. If there is none, it adds one without files.
func (r *Release) gitRepoLike(g GitRepo) *GitRepo {
	for _, d := range r.Destinations {
		if d.GitRepo != nil && d.Address == g.Address() {
			return d.GitRepo
		}
	}
	g.Files = nil
	r.Destinations = append(r.Destinations, g.Destination())
	return r.Destinations[len(r.Destinations)-1].GitRepo
}

// KeepFormerGitFiles notes the files of an earlier record that this one lacks, so that a yank still finds them.
func (r *Release) KeepFormerGitFiles(earlier *Release) {
	r.FormerGitRepos = nil
	for _, g := range earlier.AllGitRepos() {
		isListed := func(f GitFile) bool {
			_, listed := gitFileIn(r.AllGitRepos(), g.Address(), f.Path)
			return listed
		}
		g.Files = slices.DeleteFunc(slices.Clone(g.Files), isListed)
		if len(g.Files) > 0 {
			r.FormerGitRepos = append(r.FormerGitRepos, g)
		}
	}
}

// AllGitRepos returns wherever a committed file may name the release. An address may come more than once.
func (r *Release) AllGitRepos() []GitRepo { return slices.Concat(r.GitRepos(), r.FormerGitRepos) }

// GitFiles returns the files that a build renders for git repositories. A local build renders them too.
func (s Spec) GitFiles() (files []GitFile) {
	for _, g := range slices.Concat(s.GitRepos, s.localRepos) {
		files = append(files, g.Files...)
	}
	return files
}

// withoutGitFiles returns the spec less some files, and less the repositories that then get none. It also names those
// files.
func (s Spec) withoutGitFiles(isUnwanted func(GitFile) bool) (kept Spec, left []string) {
	kept = s
	kept.GitRepos = nil
	for _, g := range s.GitRepos {
		for _, f := range g.Files {
			if isUnwanted(f) {
				left = append(left, g.Show(f))
			}
		}
		g.Files = slices.DeleteFunc(slices.Clone(g.Files), isUnwanted)
		if len(g.Files) > 0 {
			kept.GitRepos = append(kept.GitRepos, g)
		}
	}
	return kept, left
}

// takes reports whether a version may write the file. A commit after a tag is no prerelease.
func (f GitFile) takes(v string) bool {
	parsed, isProper := version.Parse(v)
	return f.Branch != "" || version.IsFinal(v) || f.Prereleases && isProper && parsed.Rank().Commits == 0
}

// Logins says which places the user's own build.yaml names. Whoever wrote a record has chosen its addresses, so only
// these get a token.
type Logins struct {
	Forge     string            // the repository of the release pages
	TokenEnvs map[string]string // by the URL of a git repository
}
