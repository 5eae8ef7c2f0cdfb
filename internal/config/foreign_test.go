package config_test

import (
	"fmt"
	"testing"

	"github.com/viaduct-build/viaduct/internal/config"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestForeignExecutables(t *testing.T) {
	dir := t.TempDir()
	Write(t, dir, Files{"amd64/tool": ELF("amd64", ""), "arm64/tool": ELF("arm64", ""), "amd64/empty": ""})
	planOf := func(keys string) (*config.Plan, error) {
		return newPlanner(t, "build.yaml")("components: [{name: app, " + fmt.Sprintf(keys, dir) + "}]")
	}
	for _, keys := range []string{
		`image: {files: [{src: "%s/amd64/tool", dst: /tool}]}`,
		`image: {trustBase: true, files: [{src: "%s/amd64/*", dst: /}]}`,
		`outputs: bundle, bundle: {files: [{src: "%s/amd64", dst: .}]}`,
	} {
		_, err := planOf(keys)
		Contains(t, fmt.Sprint(err), "app for linux/arm64: /tool, from ", "is amd64 ELF code", `"foreign: true"`)
		Lacks(t, fmt.Sprint(err), "for linux/amd64")
	}
	Must(planOf(`image: {files: [{src: "%s/{{.Arch}}/tool", dst: /tool}]}`))
	Must(planOf(`outputs: bundle, bundle: {files: [{src: "%s/amd64", dst: ., foreign: true}]}`))

	targets := Must(planOf(`image: {files: [{src: "%s/amd64", dst: /, foreign: true}]}`)).Targets
	labels := fmt.Sprint(targets[0].Image.Config.Labels, targets[1].Image.Config.Labels)
	Equal(t, "the labels", labels, "map[] map[build.viaduct.foreign:/tool:amd64 ELF]")
}
