package diff

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/viaduct-build/viaduct/internal/sys/progress"
)

// Text returns the report for a terminal. Unless all is set, it is cut down to about one screen.
func (r Report) Text(all bool) string {
	var out strings.Builder
	fmt.Fprintf(&out, "from  %s\nto    %s\n\n", oneLine(r.From.String()), oneLine(r.To.String()))
	rows, isCut := r.rows(all)
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		change := oneLine(row.change)
		if row.where != "" {
			change += "  [" + oneLine(row.where) + "]"
		}
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\n", row.kind, oneLine(row.name), change)
	}
	_ = table.Flush() // a strings.Builder takes all
	for i, note := range r.notes(all, isCut) {
		if i == 0 && len(rows) > 0 {
			out.WriteString("\n")
		}
		out.WriteString(oneLine(note) + "\n")
	}
	return progress.Plain(out.String())
}

// Markdown returns the report for a pull request's comment or a job's summary.
func (r Report) Markdown(all bool) string {
	var out strings.Builder
	fmt.Fprintf(&out, "### Changes from %s to %s\n\n", markdown(r.From.Version), markdown(r.To.Version))
	fmt.Fprintf(&out, "- from %s\n- to %s\n", markdown(r.From.String()), markdown(r.To.String()))
	rows, isCut := r.rows(all)
	if len(rows) > 0 {
		out.WriteString("\n| Kind | Name | Change | Only in |\n|---|---|---|---|\n")
	}
	for _, row := range rows {
		name, change, where := markdown(row.name), markdown(row.change), markdown(row.where)
		fmt.Fprintf(&out, "| %s | %s | %s | %s |\n", row.kind, name, change, where)
	}
	for _, note := range r.notes(all, isCut) {
		out.WriteString("\n" + markdown(note) + "\n")
	}
	return out.String()
}

// markdown also keeps a comment from mentioning anybody, which no backslash can prevent.
func markdown(text string) string {
	return strings.ReplaceAll(progress.Markdown(oneLine(text)), "@", "@<!---->")
}

// oneLine spells out the characters that would break a line or a column, or that a terminal would act on.
func oneLine(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(fmt.Sprintf("%+q", r), "'"))
		}
	}
	return out.String()
}

// notes returns the sentences below the table.
func (r Report) notes(all, isCut bool) (notes []string) {
	switch {
	case r.Differs:
	case r.From.Version == r.To.Version:
		notes = append(notes, "Nothing differs.")
	default:
		notes = append(notes, "Nothing differs but the version, the commit and the dates.")
	}
	for _, gap := range r.NotCompared {
		where := r.places(gap.Where, all, false)
		if len(gap.Where) == 1 {
			where = cmp.Or(gap.Where[0].File, where)
		}
		if where != "" {
			where = " [" + where + "]"
		}
		notes = append(notes, fmt.Sprintf("Not compared: %s%s. %s", gap.What, where, gap.Why))
	}
	if isCut {
		notes = append(notes, `"viaduct diff --all" lists every change.`)
	}
	return notes
}

func (h Header) String() string {
	var facts []string
	if h.Name != h.Version {
		facts = append(facts, h.Name)
	}
	if h.Profile != "" {
		facts = append(facts, "profile "+h.Profile)
	}
	if h.Commit != "" {
		facts = append(facts, fmt.Sprintf("commit %.7s of %s", h.Commit, h.CommitTime.UTC().Format(time.DateOnly)))
	}
	facts = append(facts, h.Notes...)
	if len(facts) == 0 {
		return h.Version
	}
	return h.Version + " (" + strings.Join(facts, ", ") + ")"
}
