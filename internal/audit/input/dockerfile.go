package input

import (
	"errors"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/viaduct-build/viaduct/internal/audit/inventory"
	"github.com/viaduct-build/viaduct/internal/audit/source"
	"github.com/viaduct-build/viaduct/internal/compile/worker"
	"github.com/viaduct-build/viaduct/internal/sys/disk"
	"github.com/viaduct-build/viaduct/platforms"
)

type dockerfile struct {
	file  string
	named bool
}

var (
	dockerfileName = regexp.MustCompile(`(?i)^(docker|container)file($|[._-])|\.(docker|container)file$`)
	aboutOne       = regexp.MustCompile(`\.(dockerignore|go|md|txt|py|js|ts|sh|rs|json|ya?ml)$`)
)

func isDockerfile(name string) bool {
	base := filepath.Base(name)
	return dockerfileName.MatchString(base) && !aboutOne.MatchString(base)
}

// readDockerfile adds the base images of the last stage and of the stages that it depends on. The bases may differ by
// platform.
func (r *reader) readDockerfile(d dockerfile) {
	r.InFolder, r.BestEffort = !d.named, true
	defer func() { r.BestEffort = false }()
	folder, _ := filepath.Abs(filepath.Dir(d.file))
	w := &inventory.Workload{Service: filepath.Base(folder), Name: d.file, At: source.Place{File: d.file}}
	list := r.Platforms
	if list == nil {
		list = r.Inventory.DefaultPlatforms()
	}
	text, _ := disk.ReadTextFile(d.file, source.MaxSettings) // DockerfileReads says what is wrong with it
	lines := strings.Split(string(text), "\n")
	needed := map[int]bool{}
	for _, p := range list {
		reads, err := r.DockerfileReads(worker.Dockerfile{File: d.file}, p)
		if mistake, ok := errors.AsType[*worker.DockerfileError](err); ok {
			r.Fail(d.file, mistake.Line, "%s", mistake.Message)
			return
		} else if err != nil {
			r.Fail(d.file, 0, "%v", err)
			return
		}
		for _, read := range reads {
			needed[read.Line] = true
			if read.Line > 0 && read.Line <= len(lines) && copyFrom.MatchString(lines[read.Line-1]) {
				read.Platform = p // BuildKit takes those files from the target's image
			}
			takeBase(w, read, p)
		}
	}
	r.omitOtherStages(d.file, lines, needed)
	if len(w.Images) == 0 {
		r.Omit(w.At, "none of its FROM lines names an image for the target")
	}
	r.Inventory.Add(w)
}

var (
	fromLine = regexp.MustCompile(`(?i)^\s*FROM\s+(--\S+\s+)?(\S+)(?:\s+AS\s+(\S+))?\s*$`)
	copyFrom = regexp.MustCompile(`(?i)^\s*COPY\s`)
)

// omitOtherStages reports the stages that only a build with --target would reach as not audited.
func (r *reader) omitOtherStages(file string, lines []string, needed map[int]bool) {
	stages := map[string]bool{"scratch": true}
	for i, line := range lines {
		m := fromLine.FindStringSubmatch(line)
		if m == nil {
			continue
		}
		flag, base, name := m[1], m[2], m[3]
		isOwn := stages[strings.ToLower(base)] || strings.Contains(base, "TARGET") || strings.Contains(flag, "BUILD")
		if name != "" && !needed[i+1] && !isOwn {
			r.Omit(source.Place{File: file, Line: i + 1}, "the last stage does not need the stage %s", name)
		}
		stages[strings.ToLower(name)] = true
	}
}

func takeBase(w *inventory.Workload, read worker.Read, p platforms.Platform) {
	if read.Platform.OS == "" { // it runs on the build machine, or only gives files
		return
	}
	u := w.AddImage(inventory.ImageUse{Image: read.Name, At: source.Place{File: w.At.File, Line: read.Line}})
	u.OnlyOn = append(u.OnlyOn, p)
	if read.Platform != p {
		u.ForcedPlatform = read.Platform
	}
}
