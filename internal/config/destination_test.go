package config_test

import (
	"fmt"
	"testing"

	"github.com/viaduct-build/viaduct/internal/config"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestStoreRecordsOnlyItsOwnRegistry(t *testing.T) {
	dir := t.TempDir()
	Write(t, dir, Files{
		"go.mod":          "module example.com/app\n",
		"cmd/app/main.go": "package main\n",
		"build.yaml":      "registry: example.com/ours\nstore: releases\ncomponents: app",
	})
	push := func(o config.Options) error {
		o.File = dir
		o.Environ = Environ(t)
		o.Push = true
		_, err := Must(config.Open(t.Context(), o)).Plan(t.Context())
		return err
	}
	const other = "example.com/other"
	Check(t, push(config.Options{}))
	Check(t, push(config.Options{Registry: other, Store: t.TempDir()}))
	Check(t, push(config.Options{Registry: other, Tags: []string{"try"}}))
	Contains(t, fmt.Sprint(push(config.Options{Registry: other})), "this push goes to "+other)
}
