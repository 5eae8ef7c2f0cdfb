package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// row is one line of a report for people.
type row struct{ kind, name, change, where string }

// mostRows returns how many rows a kind gets on one screen.
func mostRows(kind Kind) int {
	switch kind {
	case Module:
		return 10
	case Setting, Component, Platform, Base:
		return 8
	case Image, Program:
		return 3
	}
	return 5
}

// rows returns the report's lines. Unless all is set, each kind gets only a few, and isCut says if any were left out.
func (r Report) rows(all bool) (rows []row, isCut bool) {
	for _, kind := range kinds() {
		changes := slices.DeleteFunc(slices.Clone(r.Changes), func(c Change) bool { return c.Kind != kind })
		shown := len(changes)
		if !all && shown > mostRows(kind)+1 {
			shown = mostRows(kind)
			slices.SortStableFunc(changes, byWeight)
		}
		for _, c := range changes[:shown] {
			shown := row{kind: string(kind), name: nameOf(c), change: describe(c, all), where: r.where(c, all)}
			rows = append(rows, shown)
		}
		if rest := changes[shown:]; len(rest) > 0 {
			more := fmt.Sprintf("and %d more", len(rest))
			rows = append(rows, row{kind: string(kind), name: more, change: tally(rest)})
			isCut = true
		}
	}
	return rows, isCut
}

// byWeight puts what was added or removed first, and then the largest changes of size.
func byWeight(a, b Change) int {
	rank := map[Action]int{Removed: 0, Added: 0, Changed: 1}
	return cmp.Or(rank[a.Action]-rank[b.Action], cmp.Compare(growth(largest(b)), growth(largest(a))))
}

func growth(p Place) int64 { return max(p.ToSize-p.FromSize, p.FromSize-p.ToSize) }

// largest returns the place whose size has changed most.
func largest(c Change) Place {
	if len(c.Where) == 0 {
		return Place{}
	}
	return slices.MaxFunc(c.Where, func(a, b Place) int { return cmp.Compare(growth(a), growth(b)) })
}

func tally(changes []Change) string {
	var parts []string
	for _, action := range []Action{Changed, Added, Removed} {
		n := len(slices.DeleteFunc(slices.Clone(changes), func(c Change) bool { return c.Action != action }))
		if n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, action))
		}
	}
	return strings.Join(parts, ", ")
}

func nameOf(c Change) string {
	if c.Kind == File && len(c.Where) > 1 {
		return fmt.Sprintf("%s and %d more", c.Name, len(c.Where)-1)
	}
	return c.Name
}

// describe says what became of a thing: its values, or else its sizes.
func describe(c Change, all bool) string {
	from, to := c.From, c.To
	if !all {
		from, to = clipped(from, to)
	}
	switch {
	case c.Action != Changed:
		return strings.TrimSuffix(string(c.Action)+": "+cmp.Or(from, to, sizes(c)), ": ")
	case from == hidden && to == hidden:
		return "changed " + hidden
	case from != "" || to != "":
		return cmp.Or(from, `""`) + " → " + cmp.Or(to, `""`)
	}
	return cmp.Or(sizes(c), string(Changed))
}

// clipped shortens two long values, and keeps the part in which they begin to differ.
func clipped(from, to string) (string, string) {
	const most, context = 60, 12
	was, now := []rune(from), []rune(to)
	if max(len(was), len(now)) <= most {
		return from, to
	}
	same := 0
	for same < min(len(was), len(now)) && was[same] == now[same] {
		same++
	}
	start := max(same-context, 0)
	clip := func(value []rune) string {
		text := string(value[start:min(start+most, len(value))])
		if start > 0 {
			text = "…" + text
		}
		if start+most < len(value) {
			text += "…"
		}
		return text
	}
	return clip(was), clip(now)
}

func sizes(c Change) string {
	p := largest(c)
	size := func(n int64) string { return humanize.Bytes(uint64(n)) }
	switch {
	case p.FromSize == 0 && p.ToSize == 0:
		return ""
	case c.Action != Changed:
		return size(max(p.FromSize, p.ToSize))
	case p.FromSize == p.ToSize:
		return "changed, still " + size(p.ToSize)
	}
	sign := "+"
	if p.ToSize < p.FromSize {
		sign = "-"
	}
	return fmt.Sprintf("%s → %s (%s%s)", size(p.FromSize), size(p.ToSize), sign, size(growth(p)))
}

// where names a change's places as briefly as it can. It is empty for a change that is everywhere.
func (r Report) where(c Change, all bool) string {
	components, platforms := namesIn(c.Where)
	switch c.Kind {
	case Component:
		return few(platforms, "platform", all)
	case Platform:
		return few(components, "component", all)
	}
	return r.places(c.Where, all, c.Kind == Image)
}

// places leaves out the components or the platforms where the places cover them all.
func (r Report) places(places []Place, all, namesComponent bool) string {
	components, platforms := namesIn(places)
	everyComponent, _ := namesIn(r.shared)
	var parts []string
	if !namesComponent && !slices.Equal(components, everyComponent) {
		parts = append(parts, few(components, "component", all))
	}
	var lacking []Place // of these components' platforms
	for _, target := range r.shared {
		isIt := func(p Place) bool { return p.Component == target.Component && p.Platform == target.Platform }
		if slices.Contains(components, target.Component) && !slices.ContainsFunc(places, isIt) {
			lacking = append(lacking, target)
		}
	}
	isUneven := slices.ContainsFunc(lacking, func(p Place) bool { return slices.Contains(platforms, p.Platform) })
	switch {
	case isUneven: // no list of components on a list of platforms would be true
		return few(pairsIn(places), "target", all)
	case len(lacking) > 0:
		parts = append(parts, few(platforms, "platform", all))
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " on ")
}

func namesIn(places []Place) (components, platforms []string) {
	for _, p := range places {
		components = append(components, p.Component)
		platforms = append(platforms, p.Platform)
	}
	return distinct(components), distinct(platforms)
}

func pairsIn(places []Place) (pairs []string) {
	for _, p := range places {
		pairs = append(pairs, strings.TrimSpace(p.Component+" "+p.Platform))
	}
	return distinct(pairs)
}

func distinct(names []string) []string {
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

func few(names []string, noun string, all bool) string {
	const most = 3
	if all || len(names) <= most {
		return strings.Join(names, ", ")
	}
	return english.Plural(len(names), noun, "")
}
