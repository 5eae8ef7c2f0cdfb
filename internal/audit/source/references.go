package source

import (
	"strings"
)

// Words splits a line of a reference list at spaces, commas, semicolons and quotes. Such lists come from "kubectl -o
// jsonpath" or from spreadsheets.
func Words(line string) []string {
	line, _, _ = strings.Cut(line, "#")
	return strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\r\n,;\"'\u00a0", r) })
}

// IsPartOf reports whether a value is an image's whole name, or its repository with or without the registry.
func IsPartOf(value, image string) bool {
	name, _, _ := strings.Cut(image, "@")
	repository := name
	if i := strings.LastIndexByte(name, ':'); i > strings.LastIndexByte(name, '/') {
		repository = name[:i]
	}
	endsIn := func(whole string) bool { return strings.HasSuffix("/"+whole, "/"+value) }
	return value != "" && (endsIn(image) || endsIn(name) || endsIn(repository))
}
