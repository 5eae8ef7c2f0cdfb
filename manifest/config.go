package manifest

import (
	"cmp"
	"maps"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// Config is what an image sets on top of its base. An empty field keeps the
// base's value, except Entrypoint and Cmd, which only an Own base passes on.
type Config struct {
	Entrypoint  []string
	Cmd         []string
	User        string
	WorkingDir  string
	StopSignal  string
	Env         map[string]string // replaces the base's by name; in PATH's value, $PATH is the base's PATH
	Ports       []string          // such as 8080/tcp
	Volumes     []string
	Labels      map[string]string
	Annotations map[string]string // of the manifest
	Created     time.Time
}

func (c Config) over(base v1.Config, own bool, os string) v1.Config {
	labels := map[string]string{}
	for name, value := range base.Labels {
		if own || !tellsOrigin(name) {
			labels[name] = value
		}
	}
	maps.Copy(labels, c.Labels)
	var config v1.Config // a base's command, health check and ONBUILD are about its own program
	if own {
		config = base
	}
	if c.Entrypoint != nil { // as in a Dockerfile, a new entrypoint drops the old arguments
		config.Entrypoint = c.Entrypoint
		config.Cmd = nil
	}
	if c.Cmd != nil {
		config.Cmd = c.Cmd
	}
	config.User = cmp.Or(c.User, base.User)
	config.WorkingDir = cmp.Or(c.WorkingDir, base.WorkingDir)
	config.StopSignal = cmp.Or(c.StopSignal, base.StopSignal)
	config.Env = mergeEnv(base.Env, c.Env, os)
	config.ExposedPorts = union(base.ExposedPorts, c.Ports)
	config.Volumes = union(base.Volumes, c.Volumes)
	config.Labels = labels
	return config
}

// tellsOrigin reports whether a label says where an image came from. A base's label of this kind would be wrong on our
// image.
func tellsOrigin(label string) bool {
	return strings.HasPrefix(label, "org.opencontainers.image.") || strings.HasPrefix(label, "org.label-schema.")
}

func union(base map[string]struct{}, ours []string) map[string]struct{} {
	set := map[string]struct{}{}
	maps.Copy(set, base)
	for _, item := range ours {
		set[item] = struct{}{}
	}
	return set
}
