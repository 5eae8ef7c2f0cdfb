package progress

import (
	"fmt"
	"strings"
)

var (
	commandData     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	commandProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// command returns a GitHub Actions workflow command, on one line whatever the message holds.
func command(name, properties, message string) string {
	return "::" + strings.TrimSpace(name+" "+properties) + "::" + commandData.Replace(Plain(message))
}

// Annotate shows an error on GitHub, at a place in a file if file is not empty.
func (l *Log) Annotate(file string, line, column int, message string) {
	if !l.GitHub {
		return
	}
	var properties string
	if file != "" {
		file = commandProperty.Replace(Plain(file))
		properties = fmt.Sprintf("file=%s,line=%d,col=%d", file, max(line, 1), max(column, 1))
	}
	l.write(command("error", properties, message))
}

// group starts a collapsible section in a GitHub Actions log. Calling end closes the section.
func (l *Log) group(title string) (end func()) {
	if !l.GitHub || l.Quiet {
		return func() {}
	}
	l.write(command("group", "", title))
	return func() { l.write("::endgroup::") }
}
