package scaffold

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
	"golang.org/x/mod/semver"

	"github.com/viaduct-build/viaduct/internal/scaffold/conf"
	"github.com/viaduct-build/viaduct/internal/scaffold/draft"
)

type workflow struct {
	Name        string            `yaml:"name"`
	On          triggers          `yaml:"on"`
	Permissions map[string]string `yaml:"permissions,flow"`
	Concurrency string            `yaml:"concurrency"`
	Jobs        map[string]job    `yaml:"jobs"`
}

type triggers struct {
	PullRequest struct{}            `yaml:"pull_request"`
	Push        map[string][]string `yaml:"push,flow"`
}

type job struct {
	RunsOn string `yaml:"runs-on"`
	Steps  []step `yaml:"steps"`
}

type step struct {
	If   string            `yaml:"if,omitempty"`
	Uses string            `yaml:"uses,omitempty"`
	Run  string            `yaml:"run,omitempty"`
	With map[string]string `yaml:"with,omitempty"`
	Env  map[string]string `yaml:"env,omitempty"`
}

const (
	workflowFile = ".github/workflows/viaduct.yml"
	isPush       = "github.event_name == 'push'"
)

// AddGitHubWorkflow adds a GitHub Actions workflow to the draft. The workflow keeps records and markers in ghcr.io,
// since a runner's disk does not last. It uses the action of the given Viaduct version, or of "main" if the version is
// not a release.
func AddGitHubWorkflow(d *draft.Draft, version string) error {
	w := workflow{Name: "Viaduct", Permissions: map[string]string{"contents": "read", "packages": "write"}}
	w.Concurrency = "viaduct-${{ github.sha }}" // a commit and its tag start a run each
	w.On.Push = map[string][]string{"branches": {cmp.Or(d.Checkout.Branch, "main")}, "tags": {"v*", "[0-9]*"}}
	action := "viaduct-build/viaduct@" + refOf(version)
	build := step{Uses: action, Env: workflowEnv(d), With: map[string]string{
		"push":  "${{ " + isPush + " }}",
		"login": "true",
		"store": "oci://ghcr.io/${{ github.repository_owner }}/${{ github.event.repository.name }}-releases",
	}}
	if d.Registry == "" {
		build.With["registry"] = "ghcr.io/${{ github.repository_owner }}"
	} else {
		d.DropIn(workflowFile, 0, `publishing only on tags; remove "branches", or each commit there is pushed`)
	}
	switch {
	case d.Forge.Kind == "gitea":
		build.With["forge-token"] = "${{ secrets.GITEA_TOKEN }}"
		d.DropIn(workflowFile, 0, "the token for the release page; set the secret GITEA_TOKEN")
	case d.Forge.Kind == "gitlab":
		build.Env["GITLAB_TOKEN"] = "${{ secrets.GITLAB_TOKEN }}"
		d.DropIn(workflowFile, 0, "the token for the release page; set the secret GITLAB_TOKEN")
	case d.Forge.URL != "":
		w.Permissions["contents"] = "write"
		build.With["forge-token"] = "${{ github.token }}"
	}
	steps := append([]step{{Uses: "actions/checkout@v5", With: map[string]string{"fetch-depth": "0"}}}, setUpGo(d))
	steps = append(steps, loginSteps(d)...)
	if needsDaemon(d) {
		steps = append(steps,
			step{Uses: "docker/setup-qemu-action@v3"},
			step{Run: "docker run --detach --name buildkitd --privileged moby/buildkit"})
		build.Env["BUILDKIT_HOST"] = "docker-container://buildkitd"
	}
	name := workflowFile
	if prefix := d.Checkout.Prefix; prefix != "" { // GitHub reads workflows only at the top of the checkout
		build.With["working-directory"] = path.Clean(prefix)
		name = strings.Repeat("../", strings.Count(prefix, "/")) + name
	}
	w.Jobs = map[string]job{"release": {RunsOn: "ubuntu-24.04", Steps: append(steps, build)}}
	text, err := yaml.Dump(w, draft.YAMLStyle()...)
	d.Companions[name] = string(text)
	return err
}

// refOf returns the git ref from which a workflow takes Viaduct.
func refOf(version string) string {
	if !semver.IsValid(version) || semver.Prerelease(version) != "" || semver.Build(version) != "" {
		return "main"
	}
	return version
}

func setUpGo(d *draft.Draft) step {
	with := map[string]string{"go-version": "stable", "cache": "false"}
	for _, c := range d.Components {
		if module, ok := draft.Locate(d.Root, path.Clean(c.Keys.Go.Dir)); ok {
			delete(with, "go-version")
			with["go-version-file"] = path.Join(d.Checkout.Prefix, module.Dir, "go.mod")
			break
		}
	}
	return step{Uses: "actions/setup-go@v6", With: with}
}

func needsDaemon(d *draft.Draft) bool {
	return slices.ContainsFunc(d.Components, func(c *draft.Component) bool {
		hasOne := func(o draft.Override) bool { return o.Keys.Dockerfile.File != "" }
		return c.Keys.Dockerfile.File != "" || slices.ContainsFunc(c.Overrides, hasOne)
	})
}

// loginSteps returns a login step for each registry that the job's own token cannot access.
func loginSteps(d *draft.Draft) (steps []step) {
	var hosts []string
	for _, registry := range append([]string{d.Registry}, d.ExtraRegistries...) {
		hosts = conf.Union(hosts, []string{draft.HostOf(registry)})
	}
	for _, host := range hosts {
		if strings.Contains(host, "{{") {
			d.DropIn(workflowFile, 0, "a login for %s; add one, unless that is ghcr.io", host)
		} else if host != "" && host != "ghcr.io" {
			secret := strings.ToUpper(draft.NotInName.ReplaceAllString("registry_"+strings.ToLower(host), "_"))
			d.DropIn(workflowFile, 0, "the login for %s; set the secrets %s_USER and %[2]s_PASSWORD", host, secret)
			steps = append(steps, step{If: isPush, Uses: "docker/login-action@v3", With: map[string]string{
				"registry": host,
				"username": "${{ secrets." + secret + "_USER }}",
				"password": "${{ secrets." + secret + "_PASSWORD }}",
			}})
		}
	}
	return steps
}

var (
	neededVariable = regexp.MustCompile(`\.Env\.(\w+)`)
	ofTheRelease   = regexp.MustCompile(`^((APP|BUILD|GIT|IMAGE|RELEASE)_)?(VERSION|TAG|COMMIT|SHA|REVISION|DATE)$`)
)

// workflowEnv returns the workflow's "env": the variables that the templates in build.yaml read.
func workflowEnv(d *draft.Draft) map[string]string {
	env := map[string]string{}
	for _, name := range neededVariables(d, workflowFile, "GITHUB_", "RUNNER_") {
		env[name] = "${{ vars." + name + " }}"
	}
	return env
}

// neededVariables returns those that build.yaml reads and the CI does not set, and asks the user for their values.
func neededVariables(d *draft.Draft, file string, setByCI ...string) (names []string) {
	text, _ := d.Marshal() // Write reports that
	for _, m := range neededVariable.FindAllStringSubmatch(text, -1) {
		name := m[1]
		isSetByCI := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
		switch {
		case slices.ContainsFunc(setByCI, isSetByCI), name == "HOME":
		case ofTheRelease.MatchString(name): // a variable of the repository would be the same for every release
			const cure = "in build.yaml, write {{.Version}}, {{.Git.Commit}} or {{.Date}} in its place"
			d.DropIn(file, 0, "the value of %s; %s", name, cure)
		default:
			names = append(names, name)
			d.DropIn(file, 0, "the value of %s; set it as a variable of the repository", name)
		}
	}
	return names
}
