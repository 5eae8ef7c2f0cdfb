package ospackage

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
)

// rpm ignores a script's first line. It runs the interpreter that the package names, and nfpm always names /bin/sh.

// interpreter returns the command in a script's first line, without a leading "env".
func interpreter(script []byte) []string {
	line, _, _ := bytes.Cut(script, []byte("\n"))
	words := strings.Fields(strings.TrimPrefix(string(line), "#!"))
	if len(words) < 2 || path.Base(words[0]) != "env" {
		return words
	}
	if words[1] == "-S" {
		return words[2:]
	}
	return words[1:]
}

// CheckScript fails for a script that the format's package manager would not run as its first line says.
func CheckScript(format string, script []byte) error {
	words := interpreter(script)
	isShell := len(words) > 0 && slices.Contains([]string{"sh", "bash", "dash", "ksh", "zsh"}, path.Base(words[0]))
	if format == RPM && !isShell {
		return errors.New(`an rpm's script must be for a shell; give rpm another one under "overrides"`)
	}
	return nil
}

// forRPM makes /bin/sh hand a script to the shell, and with the options, that its first line names.
func forRPM(script []byte) []byte {
	words := interpreter(script)
	if len(words) > 1 && strings.Trim(words[len(words)-1], "-") == "" { // as in "#!/bin/sh -", which ends the options
		words = words[:len(words)-1]
	}
	if len(words) == 0 || len(words) == 1 && path.Base(words[0]) == "sh" {
		return script
	}
	quoted := strings.ReplaceAll(string(script), "'", `'\''`)
	return fmt.Appendf(nil, "exec %s -c '%s' \"$0\" \"$@\"\n", strings.Join(words, " "), quoted)
}

func (s Scripts) forRPM() Scripts {
	return Scripts{
		PreInstall:  forRPM(s.PreInstall),
		PostInstall: forRPM(s.PostInstall),
		PreRemove:   forRPM(s.PreRemove),
		PostRemove:  forRPM(s.PostRemove),
	}
}
