package config

import (
	"cmp"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/record"
)

// imageOutput returns the kind that pushes the image as an entry of the component's index.
func imageOutput() outputKind {
	return outputKind{name: "image", needsImage: true, plan: planImage}
}

func planImage(t *plannedTarget) {
	t.PushImage = true
	if c := t.component; c.repository != "" {
		t.taken.takeIndex(c, c.repositoryPosition())
		t.archTags = t.namesOfImage(c, t.settings.Image.ArchTags, t.taken)
	}
}

// namesOfImage expands "archTags".
func (s scope) namesOfImage(c resolved, templates switchOrList, taken names) (names []record.Name) {
	for _, t := range templates {
		value, ok := s.expandName(t)
		if on, isFlag := parseFlag(value); isFlag && on && c.repository == record.Bare {
			s.problem(t.At, `the repository "." has no name to add a platform to; list the "archTags" themselves`)
			continue
		} else if isFlag && on {
			value = c.repository + "-" + s.platform.Slug() + ":"
		} else if isFlag || !ok || value == "" {
			continue
		}
		repository, tag, found := strings.Cut(value, ":")
		repository = cmp.Or(repository, c.repository)
		if !found || repository == c.repository && tag == "" {
			s.problem(t.At, "an archTags item is REPOSITORY:TAG, "+
				"where one side may be left out to keep the component's own\n"+
				`  such as "{{.Name}}-{{.Slug}}:" or ":{{.Version}}-{{.Slug}}"`)
			continue
		}
		if err := checkRepository(repository); err != nil {
			s.problem(t.At, "%v", err)
		}
		if repository != c.repository {
			taken.take("repository", repository, s.name, t.At)
		}
		tags := c.tags
		if tag != "" {
			tags = []string{s.tag(tag, t.At)}
		}
		for _, tag := range tags {
			name := record.Name{Repository: repository, Tag: tag}
			if repository == c.repository && slices.Contains(c.tags, tag) {
				s.problem(t.At, "%s is the name of %s's index", name, s.name)
				continue
			}
			if taken.take("name", name.String(), s.name+" "+s.platform.String(), t.At) {
				names = append(names, name)
			}
		}
	}
	return names
}
