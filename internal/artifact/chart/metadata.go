package chart

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	specs "github.com/opencontainers/image-spec/specs-go/v1"
	helm "helm.sh/helm/v3/pkg/chart"
	"sigs.k8s.io/yaml"
)

func readMetadata(text []byte) (about helm.Metadata, err error) {
	if err := yaml.Unmarshal(text, &about); err != nil {
		return about, fmt.Errorf("%s: %w", chartFile, err)
	}
	return about, nil
}

// withVersions returns Chart.yaml with other versions. An empty appVersion leaves the file's own.
func withVersions(text []byte, version, appVersion string) ([]byte, error) {
	want, err := readMetadata(text)
	if err != nil {
		return nil, err
	}
	want.Version = version
	text = setOrAppend(text, "version", version)
	if appVersion != "" {
		want.AppVersion = appVersion
		text = setOrAppend(text, "appVersion", appVersion)
	}
	return textFor(want, text)
}

// setOrAppend returns nil if the value cannot be set in place.
func setOrAppend(text []byte, key, value string) []byte {
	edited, err := set(text, setting{key: key, text: value})
	if errors.Is(err, errNoKey) {
		return slices.Concat(bytes.TrimRight(text, "\r\n"), []byte("\n"+key+": "+quote(value)+"\n"))
	}
	return edited
}

// textFor returns text, with its comments, if Helm reads it as want. Otherwise it writes want as Helm does.
func textFor(want helm.Metadata, text []byte) ([]byte, error) {
	if got, err := readMetadata(text); err == nil && reflect.DeepEqual(got, want) {
		return text, nil
	}
	return yaml.Marshal(want)
}

// annotationsOf returns what "helm push" copies from Chart.yaml to the manifest.
func annotationsOf(about *helm.Metadata) map[string]string {
	var authors []string
	for _, m := range about.Maintainers {
		if m.Email == "" {
			authors = append(authors, m.Name)
		} else {
			authors = append(authors, m.Name+" ("+m.Email+")")
		}
	}
	all := map[string]string{
		specs.AnnotationDescription: about.Description,
		specs.AnnotationURL:         about.Home,
		specs.AnnotationSource:      cmp.Or(about.Sources...),
		specs.AnnotationAuthors:     strings.Join(authors, ", "),
	}
	maps.DeleteFunc(all, func(_, value string) bool { return strings.TrimSpace(value) == "" })
	maps.Copy(all, about.Annotations)
	all[specs.AnnotationTitle] = about.Name
	all[specs.AnnotationVersion] = about.Version
	return all
}
