package bundle

import (
	"path"
	"regexp"
	"strings"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/manifest"
)

var (
	// A section alone, as in libx.so.1 or notes-1.2, does not make a manual page.
	manPage         = regexp.MustCompile(`^((.*/)?(man[1-8]?|manpages|docs?)/.*\.[1-8]|[\w-]+\.1)(\.gz)?$`)
	endsInVersion   = regexp.MustCompile(`(^|[-_./])v?\d+\.[1-8](\.gz)?$`)
	startsWithShell = regexp.MustCompile(`^(bash|zsh|fish)([-_.]|complet|$)`)
	inCompletion    = regexp.MustCompile(`(?i)complet|site-functions`)
)

// Describe finds the shell completions and the manual pages among a bundle's files, by their usual names.
func Describe(files []manifest.File) (c record.Contents) {
	for _, f := range files {
		name := strings.TrimPrefix(f.Path, "/")
		switch shell := completedShell(name); {
		case !f.Mode.IsRegular():
		case manPage.MatchString(name) && !endsInVersion.MatchString(name):
			c.ManPages = append(c.ManPages, name)
		case shell != "":
			if c.Completions == nil {
				c.Completions = map[string]string{}
			}
			c.Completions[name] = shell
		}
	}
	return c
}

// completedShell returns the shell that a file completes commands for, or "".
func completedShell(name string) string {
	if !inCompletion.MatchString(name) {
		return ""
	}
	base := path.Base(name)
	extension := strings.TrimPrefix(path.Ext(base), ".")
	if isShell(extension) {
		return extension
	}
	shell := path.Base(path.Dir(name))
	if m := startsWithShell.FindStringSubmatch(base); m != nil && !isShell(shell) {
		shell = m[1]
	}
	if strings.HasPrefix(base, "_") && !isShell(shell) {
		shell = "zsh"
	}
	isScript := extension == "" || extension == "sh" && shell == "bash" || inCompletion.MatchString(extension)
	isDocument := base == strings.ToUpper(base) // such as LICENSE
	if !isShell(shell) || !isScript || isDocument {
		return ""
	}
	return shell
}

func isShell(name string) bool { return name == "bash" || name == "zsh" || name == "fish" }
