package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/record"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// project is a folder with a Go module, and a user who runs viaduct in it.
type project struct {
	t   *testing.T
	dir string
	env []string
}

// program imports nothing, so that it compiles in an instant.
func program(name string) string {
	return fmt.Sprintf("package main\n\nvar version = \"unset\"\n\nfunc main() { println(%q, version) }\n", name)
}

// brokenProgram does not compile, for a reason at line 3, column 15.
const brokenProgram = `package main

func main() { missing() }
`

// emptyProject is an empty folder on a machine with an empty cache.
func emptyProject(t *testing.T) *project {
	return &project{t: t, dir: t.TempDir(), env: Environ(t)}
}

// newProject has the programs app, api and worker, and the given build.yaml.
func newProject(t *testing.T, config string) *project {
	t.Helper()
	p := emptyProject(t)
	p.write(Files{
		"go.mod":             "module example.com/demo\n\ngo 1.24\n",
		"build.yaml":         config,
		".gitignore":         "dist*\n",
		"cmd/app/main.go":    program("app"),
		"cmd/api/main.go":    program("api"),
		"cmd/worker/main.go": program("worker"),
	})
	return p
}

func (p *project) write(files Files) { Write(p.t, p.dir, files) }

func (p *project) path(name string) string { return filepath.Join(p.dir, name) }

func (p *project) read(name string) string { return string(Must(os.ReadFile(p.path(name)))) }

// with returns the project as a user with more variables sees it.
func (p *project) with(env ...string) *project {
	return &project{t: p.t, dir: p.dir, env: slices.Concat(p.env, env)}
}

// elsewhere returns a copy of the project on a machine with an empty cache.
func (p *project) elsewhere() *project {
	other := emptyProject(p.t)
	Check(p.t, os.CopyFS(other.dir, os.DirFS(p.dir)))
	Check(p.t, os.RemoveAll(other.path("dist")))
	return other
}

func (p *project) command(name string, args ...string) *exec.Cmd {
	cmd := Command(p.t, name, args...)
	cmd.Dir = p.dir
	cmd.Env = p.env
	return cmd
}

// output runs another program than viaduct, which must succeed.
func (p *project) output(name string, args ...string) string {
	p.t.Helper()
	return Output(p.t, p.command(name, args...))
}

// commit commits everything, and gives the commit any tags.
func (p *project) commit(tags ...string) {
	p.output("git", "init", "-q", "-b", "main")
	p.output("git", "add", "-A")
	p.output("git", "commit", "-q", "--allow-empty", "-m", "change")
	for _, tag := range tags {
		p.output("git", "tag", tag)
	}
}

type outcome struct {
	code           int
	stdout, stderr string
}

// check reports a failed run. Unlike project.run, it may be called from any goroutine.
func (out outcome) check(t *testing.T) {
	t.Helper()
	if out.code != 0 {
		t.Errorf("exit code %d, want 0\n%s%s", out.code, out.stdout, out.stderr)
	}
}

func (p *project) try(args ...string) outcome {
	var stdout, stderr bytes.Buffer
	cmd := p.command("viaduct", args...)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	_ = cmd.Run() // the exit code tells
	return outcome{code: cmd.ProcessState.ExitCode(), stdout: stdout.String(), stderr: stderr.String()}
}

func (p *project) exits(code int, args ...string) outcome {
	p.t.Helper()
	out := p.try(args...)
	if out.code != code {
		command := strings.Join(args, " ")
		p.t.Fatalf("viaduct %s: exit code %d, want %d\n%s%s", command, out.code, code, out.stdout, out.stderr)
	}
	return out
}

func (p *project) run(args ...string) outcome {
	p.t.Helper()
	return p.exits(0, args...)
}

func (p *project) release() *record.Release { return decodeRelease(p.read("dist/release.json")) }

func decodeRelease(text string) *record.Release {
	return Must(record.Decode[record.Release]([]byte(text)))
}

// layerOf returns the digest of the layer that holds an image's first program.
func layerOf(t *testing.T, img record.Image) v1.Hash {
	t.Helper()
	digest := img.Programs[0].Layer.Digest
	nonEmpty(t, "the layer's digest", digest.Hex)
	return digest
}

func (p *project) digests() string {
	p.t.Helper()
	return nonEmpty(p.t, "the release", digestsOf(p.release()))
}

// checkWhole asserts that "marker show" finds the version, and finds it whole.
func (p *project) checkWhole(version string, flags ...string) {
	p.t.Helper()
	table := p.run(append([]string{"marker", "show"}, flags...)...).stdout
	Contains(p.t, table, " "+version+" ", "whole")
	Lacks(p.t, table, "not whole")
}

// nonEmpty guards a wanted value: every text contains "", and two absent things are equal.
func nonEmpty(t *testing.T, what, text string) string {
	t.Helper()
	if text == "" {
		t.Fatalf("%s is empty or absent", what)
	}
	return text
}

// mustDigest returns the digest of a tag that must exist.
func mustDigest(t *testing.T, registry *Registry, path string) string {
	t.Helper()
	return nonEmpty(t, "the tag "+path, registry.Digest(path))
}

func digestsOf(r *record.Release) (all string) {
	for _, c := range r.Components {
		all += c.Name + " " + c.Digest.String() + "\n"
	}
	for _, f := range r.Files {
		all += f.Name + " " + f.SHA256 + "\n"
	}
	return all
}

// marker returns a marker's content in a folder, or "".
func marker(store, name string) string {
	content, _ := os.ReadFile(filepath.Join(store, name))
	return string(content)
}

// pathWith returns a PATH setting that finds only the named programs.
func pathWith(t *testing.T, names ...string) string {
	bin := t.TempDir()
	for _, name := range names {
		Check(t, os.Symlink(Command(t, name).Path, filepath.Join(bin, name)))
	}
	return "PATH=" + bin
}

// named marks a base, so that a test can tell which one an image was given.
func named(platform string) v1.Image { return Shell(platform, Entry{Name: "which", Content: platform}) }

// namedIndex lists a named base for each platform.
func namedIndex(platforms ...string) v1.ImageIndex {
	var images []v1.Image
	for _, platform := range platforms {
		images = append(images, named(platform))
	}
	return Index(images...)
}

func platformsOf(index v1.ImageIndex) string {
	var names []string
	for _, m := range Must(index.IndexManifest()).Manifests {
		names = append(names, m.Platform.String())
	}
	return strings.Join(names, " ")
}
