package version

import (
	"cmp"
	"time"
)

// Release holds the facts by which releases are ordered.
type Release struct {
	Version    string
	CommitTime time.Time
	Generation int64 // see [Generation]; 0 where it is not known
	Yanked     bool  // withdrawn. The orders here ignore that
	Preview    bool
}

// Order is the result of comparing a candidate with the release that a tag or a marker names now.
type Order int

// The orders.
const (
	Older Order = iota
	Same        // the same version string
	Tied        // different strings with equal rank and commit time: the later run wins
	Newer
	Unversioned // the candidate is a hash and the other is a version: the hash may be from an old branch
)

// Against compares candidate with now, by version and then by commit time.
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

// AgainstOnBranch is like Against, for a tag or a marker that only one branch moves. The later commit is the newer
// release whatever its version, since a branch's versions may count from a git tag that a higher tag has superseded.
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
