package version

import (
	"cmp"
	"time"
)

// Release is what decides a release's place among others.
type Release struct {
	Version    string
	CommitTime time.Time
	Generation int64 // see [Generation]; 0 where it is not known
	Preview    bool
}

// Order says how a candidate stands to the release that holds a name now.
type Order int

// The orders.
const (
	Older Order = iota
	Same        // the very same version
	Tied        // other versions, of one rank and commit time: the later run wins
	Newer
	Unversioned // a hash against a proper version: it may come from an old branch
)

// Against says what candidate is, compared with now.
func (candidate Release) Against(now Release) Order {
	if candidate.Version == now.Version {
		return Same
	}
	c, candidateProper := Parse(candidate.Version)
	n, nowProper := Parse(now.Version)
	rank := 0
	switch {
	case candidateProper && nowProper:
		rank = c.Compare(n)
	case candidateProper:
		return Newer
	case nowProper:
		return Unversioned
	}
	rank = cmp.Or(rank, candidate.CommitTime.Compare(now.CommitTime))
	switch {
	case rank < 0:
		return Older
	case rank > 0:
		return Newer
	}
	return Tied
}

// AgainstOnBranch is Against for a name that one branch alone moves. There the later commit is the newer,
// since a branch can go on describing itself by a tag that another has passed.
func (candidate Release) AgainstOnBranch(now Release) Order {
	byVersion := candidate.Against(now)
	byCommit := candidate.CommitTime.Compare(now.CommitTime)
	if candidate.Generation != 0 && now.Generation != 0 {
		byCommit = cmp.Compare(candidate.Generation, now.Generation)
	}
	switch {
	case byVersion == Same:
		return Same
	case byCommit > 0:
		return Newer
	case byCommit < 0, byVersion == Unversioned:
		return Older
	}
	return byVersion
}
