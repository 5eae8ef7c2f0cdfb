package version

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// pastTag is a tag in a commit's history. Its name is empty where there is none.
type pastTag struct {
	name     string
	distance int // how many commits the history has that the tag lacks
}

// lastTag returns the tag that a commit's version counts from: of the tags in its history that are no ancestor of
// another, the highest. commits holds each tag's commit.
//
// "git describe" takes the nearest tag, which may be a merged hotfix. And git's ranges are wrong where commit dates
// are out of order. So this reads the graph itself, more of it each time, until the rest cannot change the answer.
func (c checkout) lastTag(ctx context.Context, head string, commits map[string]string) (pastTag, error) {
	if len(commits) == 0 {
		return pastTag{}, nil
	}
	tags := map[string][]string{}
	for tag, commit := range commits {
		tags[commit] = append(tags[commit], tag)
	}
	for limit := 256; ; limit *= 8 {
		out, err := c.output(ctx, "rev-list", "--parents", fmt.Sprint("--max-count=", limit), head, "--")
		if err != nil {
			return pastTag{}, err
		}
		g := parseGraph(out, tags)
		tagged := slices.DeleteFunc(slices.Clone(g.read), func(n *node) bool { return n.tag == "" })
		if len(tagged) == 0 && len(g.unread) == 0 {
			return pastTag{}, nil
		}
		if len(tagged) == 0 {
			continue
		}
		superseded := g.reach(parentsOfAll(tagged), toParents)
		latest := slices.DeleteFunc(tagged, func(n *node) bool { return superseded[n.index] })
		best := slices.MaxFunc(latest, func(a, b *node) int { return compareHeights(a.tag, b.tag) })
		after, certain := g.after(best)
		if !certain {
			continue
		}
		if !g.mainLineMeets(superseded) {
			// If the line was cut off, the branch's own tag is out of sight, and best may be a hotfix.
			shallow, err := c.output(ctx, "rev-parse", "--is-shallow-repository")
			if err != nil || shallow == "true" {
				return pastTag{}, err
			}
		}
		return pastTag{name: best.tag, distance: len(after)}, nil
	}
}

// graph is the newest part of a history.
type graph struct {
	read   []*node // the head is the first
	unread []*node // parents of those, whose own parents are unknown
}

type node struct {
	index             int // counts the nodes of a graph from zero
	parents, children []*node
	tag               string // the best on this commit
	isRead            bool
}

func toParents(n *node) []*node  { return n.parents }
func toChildren(n *node) []*node { return n.children }

func parentsOfAll(nodes []*node) (parents []*node) {
	for _, n := range nodes {
		parents = append(parents, n.parents...)
	}
	return parents
}

// parseGraph reads the output of "git rev-list --parents". tags holds each commit's tags.
func parseGraph(out string, tags map[string][]string) (g graph) {
	nodes := make(map[string]*node, strings.Count(out, "\n"))
	nodeOf := func(hash string) *node {
		if nodes[hash] == nil {
			nodes[hash] = &node{index: len(nodes)}
		}
		return nodes[hash]
	}
	for line := range strings.Lines(out) {
		hashes := strings.Fields(line)
		n := nodeOf(hashes[0])
		n.isRead = true
		n.tag = bestTag(tags[hashes[0]])
		for _, hash := range hashes[1:] {
			parent := nodeOf(hash)
			n.parents = append(n.parents, parent)
			parent.children = append(parent.children, n)
		}
		g.read = append(g.read, n)
	}
	for _, n := range nodes {
		if !n.isRead {
			g.unread = append(g.unread, n)
		}
	}
	return g
}

// reach marks, by index, the given nodes and all that next leads to from them.
func (g graph) reach(from []*node, next func(*node) []*node) []bool {
	reached := make([]bool, len(g.read)+len(g.unread))
	todo := slices.Clone(from)
	for len(todo) > 0 {
		n := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		if !reached[n.index] {
			reached[n.index] = true
			todo = append(todo, next(n)...)
		}
	}
	return reached
}

// after returns the commits that are not in the history of tagged.
//
// The answer is certain if each unread commit is an ancestor of tagged, and of all those commits. Then the unread
// part holds no tag that could win, and no path by which one of those commits is an ancestor of a tag after all.
func (g graph) after(tagged *node) (commits []*node, certain bool) {
	inHistory := g.reach([]*node{tagged}, toParents)
	commits = slices.DeleteFunc(slices.Clone(g.read), func(n *node) bool { return inHistory[n.index] })
	for _, edge := range g.unread {
		descends := g.reach([]*node{edge}, toChildren)
		if !descends[tagged.index] || slices.ContainsFunc(commits, func(n *node) bool { return !descends[n.index] }) {
			return nil, false
		}
	}
	return commits, true
}

// mainLineMeets reports whether the head's line of first parents comes to a tag, or to a marked commit.
func (g graph) mainLineMeets(marked []bool) bool {
	for n := g.read[0]; ; n = n.parents[0] {
		if n.tag != "" || marked[n.index] {
			return true
		}
		if len(n.parents) == 0 {
			return false
		}
	}
}
