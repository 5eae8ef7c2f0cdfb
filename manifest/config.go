package manifest

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// Config is what an image sets on top of its base. An empty field keeps the
// base's value, except Entrypoint and Cmd, which are never inherited.
type Config struct {
	Entrypoint  []string
	Cmd         []string
	User        string
	WorkingDir  string
	StopSignal  string
	Env         map[string]string // replaces the base's by name
	Ports       []string          // such as 8080/tcp
	Volumes     []string
	Labels      map[string]string
	Annotations map[string]string // of the manifest
	Created     time.Time
}

func (c Config) over(base v1.Config) v1.Config {
	labels := map[string]string{}
	for name, value := range base.Labels {
		// These say where the base came from, and would be lies about our image.
		if !strings.HasPrefix(name, "org.opencontainers.image.") && !strings.HasPrefix(name, "org.label-schema.") {
			labels[name] = value
		}
	}
	maps.Copy(labels, c.Labels)
	// The base's health check and ONBUILD belong to its own command, and OCI has neither.
	return v1.Config{
		Entrypoint:   c.Entrypoint,
		Cmd:          c.Cmd,
		User:         cmp.Or(c.User, base.User),
		WorkingDir:   cmp.Or(c.WorkingDir, base.WorkingDir),
		StopSignal:   cmp.Or(c.StopSignal, base.StopSignal),
		Env:          mergeEnv(base.Env, c.Env),
		ExposedPorts: union(base.ExposedPorts, c.Ports),
		Volumes:      union(base.Volumes, c.Volumes),
		Labels:       labels,
	}
}

func mergeEnv(base []string, ours map[string]string) []string {
	env := slices.DeleteFunc(slices.Clone(base), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		_, replaced := ours[name]
		return replaced
	})
	for _, name := range slices.Sorted(maps.Keys(ours)) {
		env = append(env, name+"="+ours[name])
	}
	return env
}

func union(base map[string]struct{}, ours []string) map[string]struct{} {
	set := map[string]struct{}{}
	maps.Copy(set, base)
	for _, item := range ours {
		set[item] = struct{}{}
	}
	return set
}
