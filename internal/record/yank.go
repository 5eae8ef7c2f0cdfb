package record

import (
	"path"
	"strings"
	"time"
)

// Yank is the note that a release is withdrawn. It lies outside the release's folder, and outlives the release.
type Yank struct {
	Schema  int       `json:"schema"`
	Version string    `json:"version"`
	Profile string    `json:"profile,omitempty"`
	Commit  string    `json:"commit"`
	Reason  string    `json:"reason"`
	Time    time.Time `json:"time"`
	Step    YankStep  `json:"step"`
	// Moving lists the tags and markers that an unfinished yank has begun to move, so that its rerun checks them.
	Moving  []string `json:"moving,omitempty"`
	Deleted bool     `json:"deleted,omitempty"` // --delete has begun, so the release cannot be restored
}

// Source returns as much of the release's source as the note has.
func (y Yank) Source() Source {
	return Source{Version: y.Version, Profile: y.Profile, Commit: y.Commit}
}

// YankStep says how far a yank has come, so that the same command can finish it.
type YankStep string

// The steps.
const (
	YankBegun   YankStep = "begun"
	YankDone    YankStep = "done"
	YankUndoing YankStep = "undoing" // the release counts as restored, and is getting its names back
)

// YanksDir is the folder of a store that holds the notes of yanks.
const YanksDir = ".yanked"

// YankKey returns where the note of the release's yank lies in a store.
func (s Source) YankKey() string {
	return path.Join(YanksDir, strings.TrimSuffix(s.Version+"@"+s.Profile, "@"))
}

// GivenMarkers is the note of the markers that "marker set" has pointed at a release, and that its record lacks.
type GivenMarkers struct {
	Schema  int      `json:"schema"`
	Markers []Marker `json:"markers"`
}

// GivenMarkersKey returns where that note lies in a store.
func (s Source) GivenMarkersKey() string { return path.Join(s.Folder(), ".markers.json") }
