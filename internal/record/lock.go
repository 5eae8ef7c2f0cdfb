package record

import (
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/platforms"
)

// Lock is build.lock.
type Lock struct {
	Schema int                   `json:"schema"`
	Bases  map[string]LockedBase `json:"bases"`
}

// LockedBase pins a reference. The digest alone decides; Platforms shows a
// reviewer which image each platform gets.
type LockedBase struct {
	Digest    v1.Hash                        `json:"digest"`
	Platforms map[platforms.Platform]v1.Hash `json:"platforms"`
}
