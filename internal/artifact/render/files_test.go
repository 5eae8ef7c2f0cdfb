package render_test

import (
	"testing"

	"github.com/viaduct-build/viaduct/internal/artifact/render"
	"github.com/viaduct-build/viaduct/internal/record"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestWhatIsPublishedNamesNoMovingTag(t *testing.T) {
	release := &record.Release{Components: []record.Component{{Name: "app", Tags: []string{"latest", "v1.0.2-debug"}}}}
	release.Version = "v1.0.2"
	const source = `{{.Tag}} {{(image "app").Tag}}`
	Equal(t, "in a chart", string(Must(render.Lasting(release).Template("", source))), "v1.0.2-debug v1.0.2-debug")
	Equal(t, "from render", string(Must(render.ValuesOf(release).Template("", source))), "latest latest")
}

func TestAFilesURL(t *testing.T) {
	const file = "linux/arm64/ctl"
	for downloads, want := range map[record.Downloads]string{
		{URL: "https://forge.test/v1", Page: true}: "https://forge.test/v1/ctl_linux_arm64",
		{URL: "https://dl.test/v1"}:                "https://dl.test/v1/" + file,
	} {
		files := []record.File{{Name: file, PageName: "ctl_linux_arm64"}}
		release := &record.Release{Downloads: downloads, Files: files}
		Equal(t, "the URL", Must(render.ValuesOf(release).Files[0].URL()), want)
	}
}
