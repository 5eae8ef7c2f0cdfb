package diff

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	specs "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/viaduct-build/viaduct/internal/record"
)

// secretName matches the names of settings whose values are not shown.
var secretName = regexp.MustCompile(`(?i)(token|secret|passw|credential|auth($|[^o])|key\b|key_|dsn)`)

const hidden = "(hidden)"

// settingChanges compares the configs and the annotations of two images.
func (c *comparison) settingChanges(was, now opened) []Change {
	changes := slices.Concat(
		valueChanges(Setting, settingsOf(was.config), settingsOf(now.config)),
		valueChanges(Annotation, annotationsOf(was), annotationsOf(now)),
	)
	changes = slices.DeleteFunc(changes, c.isTheVersionsOwn)
	for i, change := range changes {
		if secretName.MatchString(change.Name) {
			changes[i].From = hiddenIfSet(change.From)
			changes[i].To = hiddenIfSet(change.To)
		}
	}
	return changes
}

func hiddenIfSet(value string) string {
	if value == "" {
		return ""
	}
	return hidden
}

// isTheVersionsOwn reports whether a change follows from the version and the commit alone.
func (c *comparison) isTheVersionsOwn(change Change) bool {
	if c.isOneVersion() {
		return false
	}
	name, isLabel := strings.CutPrefix(change.Name, "label ")
	switch name {
	case "created", specs.AnnotationCreated, specs.AnnotationRevision, specs.AnnotationVersion,
		record.AnnotationCommitTime:
		return true
	}
	describesOnly := isLabel || change.Kind == Annotation // a variable or an argument can change what a program does
	return describesOnly && change.Action == Changed && c.isNoNews(change.From, change.To)
}

// annotationsOf leaves out the base, which has a change of its own.
func annotationsOf(img opened) map[string]string {
	annotations := maps.Clone(img.manifest.Annotations)
	delete(annotations, specs.AnnotationBaseImageName)
	delete(annotations, specs.AnnotationBaseImageDigest)
	return annotations
}

// settingsOf returns an image's settings, named as in build.yaml.
func settingsOf(file *v1.ConfigFile) map[string]string {
	c := file.Config
	settings := withoutEmpty(map[string]string{
		"created":    file.Created.UTC().Format(time.RFC3339),
		"entrypoint": quoted(c.Entrypoint),
		"cmd":        quoted(c.Cmd),
		"shell":      quoted(c.Shell),
		"onBuild":    quoted(c.OnBuild),
		"user":       c.User,
		"workdir":    c.WorkingDir,
		"stopSignal": c.StopSignal,
		"ports":      strings.Join(slices.Sorted(maps.Keys(c.ExposedPorts)), ", "),
		"volumes":    strings.Join(slices.Sorted(maps.Keys(c.Volumes)), ", "),
	})
	if h := c.Healthcheck; h != nil {
		settings["healthcheck"] = fmt.Sprintf("%q every %s, timeout %s, start %s, retries %d",
			h.Test, h.Interval, h.Timeout, h.StartPeriod, h.Retries)
	}
	for _, setting := range c.Env {
		name, value, _ := strings.Cut(setting, "=")
		settings["env "+name] = value
	}
	for name, value := range c.Labels {
		settings["label "+name] = value
	}
	return settings
}

func quoted(words []string) string {
	if len(words) == 0 {
		return ""
	}
	return fmt.Sprintf("%q", words)
}
