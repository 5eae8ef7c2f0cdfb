package audit

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/audit/inventory"
	"github.com/viaduct-build/viaduct/internal/sys/progress"
	"github.com/viaduct-build/viaduct/platforms"
)

var marks = map[Verdict]string{Supported: "✅", Missing: "❌", Mislabelled: "❌", Unknown: "❓", Restricted: "📌"}

// Rows returns the report as a table with a heading. With withMarks, verdicts are emoji in place of words.
func (r *Report) Rows(withMarks bool) [][]string {
	heading := []string{"Service", "Workload", "Image"}
	for _, p := range r.Platforms {
		heading = append(heading, p.String())
	}
	if r.onlyGaps {
		heading = append(heading, "Where")
	}
	rows := [][]string{append(heading, "Comment")}
	for _, s := range r.Services {
		for _, w := range s.Workloads {
			for _, img := range w.Images {
				row := []string{s.Name, w.Name, img.Reference}
				if w.Name == img.Reference { // a bare reference
					row[0], row[1] = "-", "-"
				}
				for _, p := range r.Platforms {
					row = append(row, cell(img.Verdicts[p], withMarks))
				}
				if r.onlyGaps {
					row = append(row, img.where())
				}
				rows = append(rows, append(row, img.comment(r.Platforms)))
			}
		}
	}
	return rows
}

func cell(v Verdict, withMarks bool) string {
	if withMarks {
		return marks[v]
	}
	return v.label()
}

// label returns the word for a verdict in tables and HTML.
func (v Verdict) label() string {
	if v == Restricted {
		return "restricted"
	}
	return string(v)
}

// Summary returns the lines that close a table.
func (r *Report) Summary() []string {
	lines := r.totals
	if !r.onlyGaps {
		lines = r.countServices()
	}
	lines = slices.Concat(lines, r.Charts)
	for _, o := range r.NotAudited {
		lines = append(lines, "not audited: "+o.String())
	}
	for i, line := range lines {
		lines[i] = inventory.OneLine(line)
	}
	return lines
}

func (r *Report) countServices() (lines []string) {
	for _, p := range r.Platforms {
		counts := map[Verdict]int{}
		for _, s := range r.Services {
			counts[s.Verdicts[p]]++
		}
		line := fmt.Sprintf("%s: %d of %d services supported", p, counts[Supported], len(r.Services))
		for _, v := range severity[2:] {
			if counts[v] > 0 {
				line += fmt.Sprintf(", %d %s", counts[v], v.label())
			}
		}
		lines = append(lines, line)
	}
	return lines
}

// Markdown returns the table, and the summary below it.
func (r *Report) Markdown() string {
	text := progress.MarkdownTable(r.Rows(true)) + "\n"
	for _, line := range r.Summary() {
		text += "- " + progress.Markdown(line) + "\n"
	}
	return text
}

// LineRows returns the result of Versions as a table with a heading.
func LineRows(lines []Line, list []platforms.Platform, withMarks bool) [][]string {
	rows := [][]string{{"Line", "Latest"}}
	for _, p := range list {
		rows[0] = append(rows[0], p.String())
	}
	for _, line := range lines {
		row := []string{line.Name, line.Latest}
		for _, p := range list {
			text := cell(line.Verdicts[p], withMarks)
			if since := line.Since[p]; since != "" {
				text += " since " + since
			}
			row = append(row, text)
		}
		rows = append(rows, row)
	}
	return rows
}

var labelValue = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// Prometheus returns the report in the text exposition format.
func (r *Report) Prometheus() string {
	var out strings.Builder
	gauge := func(name, help string) { fmt.Fprintf(&out, "# HELP %s %s\n# TYPE %[1]s gauge\n", name, help) }
	number := map[bool]int{true: 1}
	label := func(text string) string { return labelValue.Replace(progress.Plain(text)) }

	gauge("viaduct_workload_supported", "Whether all of a workload's images run on a platform.")
	for _, s := range r.Services {
		// Two files may define one workload, and a series may appear only once.
		merged := map[string]Verdicts{}
		for _, w := range s.Workloads {
			if merged[w.Name] == nil {
				merged[w.Name] = Verdicts{}
			}
			merged[w.Name].worsen(w.Verdicts)
		}
		for _, name := range slices.Sorted(maps.Keys(merged)) {
			for _, p := range r.Platforms {
				verdict := merged[name][p]
				labels := fmt.Sprintf(`service="%s",workload="%s",platform="%s",verdict="%s"`,
					label(s.Name), label(name), label(p.String()), verdict)
				fmt.Fprintf(&out, "viaduct_workload_supported{%s} %d\n", labels, number[verdict == Supported])
			}
		}
	}
	gauge("viaduct_not_audited", "The number of things in the input that were not audited.")
	fmt.Fprintf(&out, "viaduct_not_audited %d\n", len(r.NotAudited))
	if len(r.Nodes) == 0 {
		return out.String()
	}
	gauge("viaduct_nodes", "The number of nodes.")
	archs := map[string]bool{}
	for _, p := range slices.SortedFunc(maps.Keys(r.Nodes), platforms.Compare) {
		archs[p.Arch] = true
		fmt.Fprintf(&out, "viaduct_nodes{os=\"%s\",arch=\"%s\"} %d\n", label(p.OS), label(p.Arch), r.Nodes[p])
	}
	gauge("viaduct_cluster_mixed", "Whether the nodes are of more than one architecture.")
	fmt.Fprintf(&out, "viaduct_cluster_mixed %d\n", number[len(archs) > 1])
	return out.String()
}

//go:embed report.html
var page string

// HTML writes the report as one page that needs no other file.
func (r *Report) HTML(w io.Writer) error {
	funcs := template.FuncMap{"comment": Image.comment, "label": Verdict.label, "text": inventory.OneLine}
	t, err := template.New("").Funcs(funcs).Parse(page)
	if err != nil {
		return err
	}
	return t.Execute(w, r)
}
