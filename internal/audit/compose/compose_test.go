package compose_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/audit/audittest"
	"github.com/viaduct-build/viaduct/internal/audit/input"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestComposeVariables(t *testing.T) {
	audittest.InFolder(t, Files{".env": "FILE=file\nSET=file\n"})
	options := input.Options{Environ: []string{"SET=set", "EMPTY="}}
	const needs = "compose.yaml:1: the image of a needs the variable "
	for tag, want := range map[string]string{
		"$FILE":              "a:file",
		"${SET}":             "a:set",
		"${SET:-d}":          "a:set",
		"${UNSET-d}":         "a:d",
		"${EMPTY:-d}":        "a:d",
		"1${EMPTY-d}":        "a:1",
		"${SET:+other}":      "a:other",
		"1${UNSET+other}":    "a:1",
		"${UNSET:-${X:-in}}": "a:in",
		"${UNSET}":           needs + "UNSET",
		"${EMPTY:?say}":      needs + "EMPTY",
	} {
		Write(t, ".", Files{"compose.yaml": `services: {a: {image: "a:` + tag + `"}}`})
		inv, err := options.Read(t.Context(), []string{"compose.yaml"})
		got := strings.Join(inv.Images(), " ")
		if err != nil {
			got = err.Error()
		}
		Equal(t, tag, got, want)
	}

	Write(t, ".", Files{".env": "PASSWORD='hunter2"})
	_, err := options.Read(t.Context(), []string{"compose.yaml"})
	Contains(t, fmt.Sprint(err), ".env: it is not a list of NAME=value lines")
	Lacks(t, fmt.Sprint(err), "hunter2")
}
