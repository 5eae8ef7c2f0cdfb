package ko

import (
	"cmp"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/scaffold/conf"
	"github.com/viaduct-build/viaduct/internal/scaffold/draft"
	"github.com/viaduct-build/viaduct/internal/sys/disk"
)

// scriptUse is a ko:// reference, a call of ko, or a setting of one of its variables.
type scriptUse struct {
	file string
	line int
	text string
}

const koVariable = `\bKO_(?:DOCKER_REPO|DEFAULTBASEIMAGE|DEFAULTPLATFORMS|CONFIG_PATH)`

var (
	usesKo = regexp.MustCompile(`ko://\S+|` + koVariable + `\s*[:?]?[:=]|` +
		`(?:\bko|\bKO[)}]?)"? +(?:build|publish|resolve)\b(?:\\\r?\n|.)*`)
	pathInText = regexp.MustCompile(`[\w./-]+`)
	scriptName = regexp.MustCompile(`(?i)\.(ya?ml|sh|bash|mk|bzl)$|^(Makefile|Justfile|Tiltfile)$`)
)

func findUses(d *draft.Draft) (uses []scriptUse) {
	isOfNoRelease := func(folder string) bool {
		return draft.IsSkippedFolder(folder) && folder != ".github" || slices.Contains(draft.TestFolders, folder)
	}
	for _, name := range d.FilesNamed(scriptName.MatchString, isOfNoRelease) {
		data, _ := disk.ReadTextFile(filepath.Join(d.Root, name), draft.MaxConfig) // an unreadable file counts as empty
		uses = append(uses, usesIn(name, string(data))...)
	}
	return uses
}

func usesIn(file, text string) (uses []scriptUse) {
	for _, span := range usesKo.FindAllStringIndex(text, -1) {
		before := text[:span[0]]
		startOfLine := before[strings.LastIndexByte(before, '\n')+1:]
		if !strings.HasPrefix(strings.TrimSpace(startOfLine), "#") {
			uses = append(uses, scriptUse{
				file: file,
				line: strings.Count(before, "\n") + 1,
				text: text[span[0]:span[1]],
			})
		}
	}
	return uses
}

func isNamedBy(p draft.Program, uses []scriptUse) bool {
	isOurs := func(word string) bool {
		if top, isPattern := strings.CutSuffix(word, "..."); isPattern && top != "" {
			return strings.HasPrefix(p.ImportPath+"/", top) || strings.HasPrefix("./"+p.Folder()+"/", top)
		}
		return word == p.ImportPath || strings.HasPrefix(word, ".") && path.Clean(word) == p.Folder()
	}
	return slices.ContainsFunc(uses, func(use scriptUse) bool { return slices.ContainsFunc(use.paths(), isOurs) })
}

var (
	buildsPackages = regexp.MustCompile(`^\S+ +(build|publish)\b`)
	mayBeAPackage  = regexp.MustCompile(`\s[^\s-]*[.$]`)
)

// paths returns the words that may name a package. A call of ko without a package builds the current folder.
func (use scriptUse) paths() []string {
	if buildsPackages.MatchString(use.text) && !mayBeAPackage.MatchString(use.text) {
		return []string{"."}
	}
	return pathInText.FindAllString(strings.ReplaceAll(use.text, "ko://", ""), -1)
}

var (
	koFlag        = regexp.MustCompile(`\s(--?[A-Za-z][\w-]*)(?:[= ]["']?([^\s"'-][^\s"']*))?`)
	platformsOnly = regexp.MustCompile(`^(\w+/[\w/]+,?)+$`)
	namingFlags   = strings.Fields("-B --base-import-paths -P --preserve-import-paths --bare")
	// These change nothing in a release, or are what the draft does anyway.
	idleFlags = strings.Fields("-B --base-import-paths -f --filename -R --recursive -j --jobs -v --verbose --push")
)

// takeFlags adds the platforms that a call of ko names, and notes the call's other flags.
func takeFlags(d *draft.Draft, call scriptUse) {
	if strings.HasPrefix(call.text, "ko://") {
		return
	}
	if strings.HasPrefix(call.text, "KO_") {
		name := strings.TrimRight(call.text, " \t:?=")
		d.DropIn(call.file, call.line, "this value of %s; %s", name,
			cmp.Or(draft.Hints[name], "run init again with it set"))
		return
	}
	var lost []string
	endsInHash := true
	for _, m := range koFlag.FindAllStringSubmatch(call.text, -1) {
		flag, setting := m[1], m[2]
		endsInHash = endsInHash && !slices.Contains(namingFlags, flag)
		switch {
		case flag == "--platform" && platformsOnly.MatchString(setting):
			d.Platforms = conf.Union(d.Platforms, strings.Split(strings.TrimSuffix(setting, ","), ","))
		case flag == "--platform":
			d.DropIn(call.file, call.line, `--platform=%s; list those that you ship under "platforms"`, setting)
		case !slices.Contains(idleFlags, flag):
			lost = conf.Union(lost, []string{flag})
		}
	}
	if lost != nil {
		d.DropIn(call.file, call.line, `ko's %s; see "tags" and "image"`, strings.Join(lost, ", "))
	}
	if endsInHash {
		d.DropIn(call.file, call.line, `the hash at the end of ko's repositories; see "image.repository"`)
	}
}
