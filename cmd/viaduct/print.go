package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/viaduct-build/viaduct/internal/sys/progress"
)

func printJSON[T any](w io.Writer, result T) error {
	enc := json.NewEncoder(w)
	enc.SetIndent("", "  ")
	enc.SetEscapeHTML(false)
	return enc.Encode(result)
}

func printLines(w io.Writer, lines ...string) error {
	for _, line := range lines {
		if _, err := fmt.Fprintln(w, progress.Plain(line)); err != nil {
			return err
		}
	}
	return nil
}

func printTable(w io.Writer, rows [][]string) error {
	var table strings.Builder
	columns := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = progress.Plain(strings.Join(strings.Fields(cell), " "))
		}
		_, _ = fmt.Fprintln(columns, strings.Join(row, "\t"))
	}
	_ = columns.Flush() // a strings.Builder takes all
	for line := range strings.Lines(table.String()) {
		if err := printLines(w, strings.TrimRight(line, " \n")); err != nil {
			return err
		}
	}
	return nil
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

func terminalWidth(w io.Writer) (width int) {
	if f, ok := w.(*os.File); ok {
		width, _, _ = term.GetSize(int(f.Fd()))
	}
	return cmp.Or(width, 80)
}

// printFitted is printTable within a terminal's width. The last column moves below its row, and then each does.
func (a *app) printFitted(rows [][]string) error {
	width, _ := strconv.Atoi(a.getenv("COLUMNS"))
	if isTerminal(a.stdout) {
		width = terminalWidth(a.stdout)
	}
	isTooWide := func(line string) bool { return width > 0 && utf8.RuneCountInString(line) > width }
	if !slices.ContainsFunc(tableLines(rows), isTooWide) {
		return printTable(a.stdout, rows)
	}
	var narrow [][]string
	for _, row := range rows {
		narrow = append(narrow, row[:len(row)-1])
	}
	lines := tableLines(narrow)
	isStacked := slices.ContainsFunc(lines, isTooWide)
	var out []string
	if !isStacked {
		out = lines[:1:1]
	}
	for i, row := range rows[1:] {
		if !isStacked {
			out = append(append(out, lines[i+1]), wrap("    ", row[len(row)-1], width)...)
			continue
		}
		out = append(out, "")
		for j, cell := range row {
			out = append(out, wrap(fmt.Sprintf("%-14s", rows[0][j]+" "), cell, width)...)
		}
	}
	return printLines(a.stdout, out...)
}

func tableLines(rows [][]string) []string {
	var table strings.Builder
	_ = printTable(&table, rows) // a strings.Builder takes all
	return strings.Split(strings.TrimSuffix(table.String(), "\n"), "\n")
}

// wrap sets text after a label, in as many lines as it takes. It breaks at spaces where it can.
func wrap(label, text string, width int) (lines []string) {
	room := max(width-len(label), 10)
	for rest := []rune(text); len(rest) > 0; label = strings.Repeat(" ", len(label)) {
		line := string(rest[:min(room, len(rest))])
		if i := strings.LastIndexByte(line, ' '); i > 0 && len(rest) > room {
			line = line[:i+1]
		}
		rest = rest[utf8.RuneCountInString(line):]
		lines = append(lines, label+strings.TrimRight(line, " "))
	}
	return lines
}
