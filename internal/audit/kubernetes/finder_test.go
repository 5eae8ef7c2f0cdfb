package kubernetes_test

import (
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/audit/audittest"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestImagesThatNothingRuns(t *testing.T) {
	for _, input := range []string{
		audittest.Object("Cluster", "name: c", "{volumes: [{image: {reference: 'a.test/data:1'}}]}"),
		audittest.Object("Pod", "name: p", "{containers: [{args: ['docker build -t a.test/made:1 .']}]}"),
		audittest.Object("Build", "name: b", "{output: {image: 'a.test/made:1'}}"),
		audittest.Object("Pod", "name: p", "{containers: [{args: ['--destination=a.test/made:1']}]}"),
	} {
		images := Must(audittest.Piped(t, input+audittest.Pod("web", "", "both:1"))).Images()
		Equal(t, input, strings.Join(images, " "), "example.test/both:1")
	}
}
