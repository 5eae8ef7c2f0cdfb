package dockerfile

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/buildkit/frontend/dockerfile/instructions"
)

// UsesGo reports whether a stage starts from Go's image or runs the go command.
func (f *File) UsesGo() bool {
	has := func(sign string) bool { return strings.Contains(string(f.source), sign) }
	return has("golang") || has("go build") || has("go install")
}

// contextCopies returns the COPY and ADD instructions that read the context, each as a COPY and as written.
func (f *File) contextCopies() (copies []*instructions.CopyCommand, places []instructions.Command) {
	for _, s := range f.Stages {
		for _, command := range s.Commands {
			c, _ := command.(*instructions.CopyCommand)
			if add, ok := command.(*instructions.AddCommand); ok {
				c = &instructions.CopyCommand{SourcesAndDest: add.SourcesAndDest, Chown: add.Chown, Chmod: add.Chmod}
			}
			if c != nil && c.From == "" && len(c.SourceContents) == 0 {
				copies = append(copies, c)
				places = append(places, command)
			}
		}
	}
	return copies, places
}

// Source is a path or a pattern that a Dockerfile copies from the context.
type Source struct {
	Written, Path string // before and after its variables are expanded
	Line          int
}

// Sources returns what any stage copies from the context. It works even if Read would fail.
func (f *File) Sources(args map[string]string) (sources []Source) {
	s := &stage{reader: &reader{File: f, Options: Options{Args: args}}, args: slices.Clone(platformArgs)}
	s.global = s
	for _, command := range f.declared() {
		s.declare(&command)
	}
	copies, places := f.contextCopies()
	for i, c := range copies {
		for _, written := range c.SourcePaths {
			if name := s.word(written); !strings.Contains(name, "://") {
				sources = append(sources, Source{written, inContext(name), places[i].Location()[0].Start.Line})
			}
		}
	}
	return sources
}

// Redirect returns the Dockerfile's text with some sources copied from a named context. moved maps each such source, as
// written, to its name in that context.
func (f *File) Redirect(context string, moved map[string]string) string {
	lines := strings.Split(string(f.source), "\n")
	copies, places := f.contextCopies()
	for i, c := range slices.Backward(copies) {
		var steps, kept []string
		for _, source := range c.SourcePaths {
			if name, ok := moved[source]; ok {
				steps = append(steps, step("COPY --from="+context, c, name))
			} else {
				kept = append(kept, step(strings.ToUpper(places[i].Name()), c, source))
			}
		}
		if at := places[i].Location(); steps != nil {
			lines = slices.Replace(lines, at[0].Start.Line-1, at[len(at)-1].End.Line, append(steps, kept...)...)
		}
	}
	return strings.Join(lines, "\n")
}

func step(verb string, like *instructions.CopyCommand, source string) string {
	if like.Chown != "" {
		verb += " --chown=" + like.Chown
	}
	if like.Chmod != "" {
		verb += " --chmod=" + like.Chmod
	}
	if strings.ContainsAny(source+like.DestPath, " \t") {
		list, _ := json.Marshal([]string{source, like.DestPath}) // cannot fail for strings
		return verb + " " + string(list)
	}
	return verb + " " + source + " " + like.DestPath
}

// OtherImages returns the stages, other than the last, that no stage uses. It maps each name to its line.
func (f *File) OtherImages() map[string]int {
	lines := map[string]int{}
	for i, s := range f.Stages {
		delete(lines, strings.ToLower(s.BaseName))
		for _, command := range s.Commands {
			if c, ok := command.(*instructions.CopyCommand); ok {
				delete(lines, f.stageName(c.From))
			}
		}
		if i < len(f.Stages)-1 {
			lines[cmp.Or(s.Name, strconv.Itoa(i))] = s.Location[0].Start.Line
		}
	}
	return lines
}

// stageName returns the name of the stage that --from identifies by name or number.
func (f *File) stageName(from string) string {
	if i, err := strconv.Atoi(from); err == nil && i >= 0 && i < len(f.Stages) {
		return cmp.Or(f.Stages[i].Name, from)
	}
	return strings.ToLower(from)
}
