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
	distance int // the number of commits since the tag
}

// lastTag returns the tag that a commit's version counts from. It takes the tags in the commit's history, drops each
// that is an ancestor of another, and returns the highest that is left. commits holds each tag's commit.
//
// "git describe" will not do: it takes the nearest tag, which may be a merged hotfix. Nor will git's ranges, which are
// wrong if commit dates are out of order. So lastTag reads ever larger parts of the commit graph, until the unread
// part cannot change the answer.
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
			// A shallow clone may lack the branch's own tag, and best may then be a merged hotfix.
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
	unread []*node // parents of read commits, whose own parents are unknown
}

type node struct {
	index             int // counts the nodes of a graph from zero
	parents, children []*node
	tag               string // the result of bestTag for this commit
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

// reach marks, by index, the nodes in from and every node that can be reached from them through next.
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
// The answer is certain if each unread commit is an ancestor of tagged and of every returned commit. The unread part
// then holds no tag that could win. It also holds no path that makes a returned commit an ancestor of a tag.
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

// mainLineMeets reports whether the head's first-parent history holds a tagged or a marked commit.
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
