package yamlfile

import (
	"bytes"
	"encoding/json"
	"iter"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v4"
)

const (
	batchSize = 1 << 18
	parsers   = 4       // batches at once
	maxFrame  = 1 << 10 // the most bytes that a List may have before its items, or after them
)

// Objects yields the documents of YAML or JSON text that holds Kubernetes objects. A large List, as kubectl prints it,
// is yielded as several smaller Lists, because nodes take 30 times as much memory as their text.
func Objects(data []byte) iter.Seq2[*yaml.Node, *Error] {
	list, ok := cutList(data)
	if !ok {
		return DocumentsOrJSON(data)
	}
	return func(yield func(*yaml.Node, *Error) bool) {
		rest := data[len(list.head):]
		skipped := 0 // lines
		var ahead []<-chan parsed
		for i, batch := range list.batches {
			for next := i + len(ahead); next < len(list.batches) && len(ahead) < parsers; next++ {
				ahead = append(ahead, parseAhead(list.around(list.batches[next])))
			}
			result := <-ahead[0]
			ahead = ahead[1:]
			for _, doc := range result.docs {
				if result.failed { // the split may have caused the error, so parse all the remaining text at once
					DocumentsOrJSON(slices.Concat(list.head, bytes.Repeat([]byte("\n"), skipped), rest))(yield)
					return
				}
				moveDown(doc, skipped)
				if !yield(doc, nil) {
					return
				}
			}
			rest = rest[len(batch):]
			skipped += bytes.Count(batch, []byte("\n"))
		}
	}
}

// parsed holds the documents of one batch. There is at least one document, even if parsing failed.
type parsed struct {
	docs   []*yaml.Node
	failed bool
}

func parseAhead(text []byte) <-chan parsed {
	done := make(chan parsed, 1)
	go func() {
		var result parsed
		for doc, problem := range DocumentsOrJSON(text) {
			result.docs = append(result.docs, doc)
			result.failed = result.failed || problem != nil
		}
		done <- result
	}()
	return done
}

func moveDown(n *yaml.Node, lines int) {
	n.Line += lines
	for _, child := range n.Content {
		moveDown(child, lines)
	}
}

// list is a List's text, with its items in batches of whole lines.
type list struct {
	head, tail []byte
	batches    [][]byte
	json       bool
}

// around returns a List of one batch.
func (l list) around(batch []byte) []byte {
	if l.json {
		batch = bytes.TrimRight(batch, ",\r\n")
	}
	return slices.Concat(l.head, batch, l.tail)
}

var (
	firstItem   = regexp.MustCompile(`(?m)^(?:items:| +"items": \[)\r?\n( *)(- |\{)`)
	listKind    = regexp.MustCompile(`(?m)^(kind: | +"kind": ")\w*List\b`)
	otherObject = regexp.MustCompile(`\n(---|\{)`)
)

// cutList splits a large List into batches. It reports false if the batches might not mean the same as the whole text.
func cutList(data []byte) (l list, ok bool) {
	at := firstItem.FindSubmatchIndex(data[:min(len(data), maxFrame)])
	if at == nil || len(data) < 2*batchSize {
		return l, false
	}
	indent := at[3] - at[2]
	opening := data[at[2]:at[5]]
	l.head = data[:at[2]]
	l.json = data[at[4]] == '{'
	start, end := at[2], at[2]
	for line := range bytes.Lines(data[start:]) {
		if bytes.HasPrefix(line, opening) {
			if end-start >= batchSize {
				l.batches = append(l.batches, data[start:end])
				start = end
			}
		} else if l.endsItems(line, indent) {
			break
		}
		end += len(line)
	}
	l.batches = append(l.batches, data[start:end])
	l.tail = data[end:]
	if len(l.tail) > maxFrame {
		return l, false
	}
	if frame := slices.Concat(l.head, l.tail); !listKind.Match(frame) || otherObject.Match(frame) {
		return l, false
	}
	if l.json {
		return l, !slices.ContainsFunc(l.batches, func(batch []byte) bool { return !json.Valid(l.around(batch)) })
	}
	return l, !mayHaveAnchor(data)
}

// endsItems reports whether a line, which does not start an item, comes after the last item. The items are indented by
// indent.
func (l list) endsItems(line []byte, indent int) bool {
	text := bytes.TrimLeft(line, " \r\n")
	if len(text) == 0 || text[0] == '#' || l.json && text[0] == '}' {
		return false
	}
	return len(line)-len(text) <= indent
}

// mayHaveAnchor reports whether data may contain a YAML anchor. It ignores the "&" in a shell command or a URL.
func mayHaveAnchor(data []byte) bool {
	for {
		before, after, found := bytes.Cut(data, []byte("&"))
		if !found || len(after) == 0 {
			return false
		}
		startsWord := len(before) > 0 && bytes.ContainsAny(before[len(before)-1:], " \t\n[{,")
		if startsWord && !bytes.ContainsAny(after[:1], "& \r\n>") {
			return true
		}
		data = after
	}
}
