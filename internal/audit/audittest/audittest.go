// Package audittest holds the helpers that the tests of audit and its subpackages share.
package audittest

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/audit/input"
	"github.com/viaduct-build/viaduct/internal/audit/inventory"
)

// Lines joins texts with newlines.
func Lines(all ...string) string { return strings.Join(all, "\n") }

// PodSpec returns a pod spec with further fields, and a container for each image at example.test.
func PodSpec(fields string, images ...string) string {
	var containers []string
	for _, image := range images {
		containers = append(containers, fmt.Sprintf(`{image: "example.test/%s"}`, image))
	}
	return fmt.Sprintf("{containers: [%s], %s}", strings.Join(containers, ", "), fields)
}

// Object returns a Kubernetes object as a YAML document.
func Object(kind, metadata, spec string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: %s\nmetadata: {%s}\nspec: %s\n", kind, metadata, spec)
}

// Pod returns a Pod of the service "shop".
func Pod(name, fields string, images ...string) string {
	return Object("Pod", "namespace: shop, name: "+name, PodSpec(fields, images...))
}

// Node returns a Node of an architecture.
func Node(name, arch string) string {
	return Object("Node", fmt.Sprintf("name: %s, labels: {kubernetes.io/arch: %s}", name, arch), "{}")
}

// Piped reads a text as standard input.
func Piped(t *testing.T, text string) (*inventory.Inventory, error) {
	return input.Options{Stdin: strings.NewReader(text)}.Read(t.Context(), []string{"-"})
}

// Workloads returns a line for each workload, in the order of a report. It marks inferred images with "?".
func Workloads(inv *inventory.Inventory) string {
	var all []string
	for _, w := range inv.Sorted() {
		line := w.Service + " | " + w.String() + " |"
		for _, use := range w.Images {
			line += " " + use.Image
			if use.Inferred {
				line += "?"
			}
		}
		all = append(all, line)
	}
	return Lines(all...)
}

// InFolder writes files into a new folder, and makes that the working folder.
func InFolder(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	for name, content := range files {
		write(t, name, content, 0o644)
	}
}

// Install makes shell scripts the only programs on the PATH.
func Install(t *testing.T, scripts map[string]string) {
	dir := t.TempDir()
	for name, script := range scripts {
		write(t, filepath.Join(dir, name), "#!/bin/sh\n"+script, 0o755)
	}
	t.Setenv("PATH", dir)
}

func write(t *testing.T, name, content string, mode fs.FileMode) {
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(content), mode); err != nil {
		t.Fatal(err)
	}
}
