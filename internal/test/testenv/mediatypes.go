package testenv

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// The media types of images, and those that both GitLab and Quay up to 3.10 list besides.
const commonTypes = `application/vnd.oci.image.config.v1+json application/vnd.oci.image.layer.v1.tar
	application/vnd.oci.image.layer.v1.tar+gzip application/vnd.oci.image.layer.v1.tar+zstd
	application/vnd.docker.container.image.v1+json application/vnd.docker.image.rootfs.diff.tar.gzip
	application/vnd.cncf.helm.config.v1+json application/vnd.cncf.helm.chart.content.v1.tar+gzip
	application/vnd.dev.cosign.simplesigning.v1+json application/vnd.dsse.envelope.v1+json
	application/vnd.cyclonedx+json application/vnd.in-toto+json text/spdx+json `

// GitLabTypes refuses a manifest that has any type outside the registry's docs/supported-media-types.md.
func GitLabTypes() Hook {
	const more = `application/vnd.oci.empty.v1+json application/json application/octet-stream
		application/vnd.cncf.flux.config.v1+json application/vnd.cncf.flux.content.v1.tar+gzip`
	return onlyTypes(commonTypes+more, "unknown media type: %s")
}

// OldQuayTypes does the same by ALLOWED_OCI_ARTIFACT_TYPES in Quay's config.py.
func OldQuayTypes() Hook {
	return onlyTypes(commonTypes, "failed to parse manifest: '%s' is not one of [...]")
}

func onlyTypes(list, message string) Hook {
	known := append(strings.Fields(list), "")
	return On("^PUT .*/manifests/", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		raw, _ := io.ReadAll(r.Body) // the registry refuses a manifest that is cut short, or is no JSON
		r.Body = io.NopCloser(bytes.NewReader(raw))
		var m v1.Manifest
		_ = json.Unmarshal(raw, &m)
		types := []string{m.ArtifactType}
		for _, blob := range append(m.Layers, m.Config) {
			types = append(types, string(blob.MediaType))
		}
		for _, kind := range types {
			if !slices.Contains(known, kind) {
				const form = `{"errors":[{"code":"MANIFEST_INVALID","message":"manifest invalid","detail":%q}]}`
				http.Error(w, fmt.Sprintf(form, fmt.Sprintf(message, kind)), http.StatusBadRequest)
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}
