package builder

import (
	"context"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/platforms"
)

// GoCache keeps the go command's compiled packages in place of the user's own cache. Nothing in it can fail a build.
type GoCache interface {
	// Dir is the go command's cache folder.
	Dir() string
	// Expect starts to fill that for a build, and returns at once.
	Expect(b GoBuild)
	// Await returns when that is done, or no longer worth the wait. It reports whether most packages should be there.
	Await(ctx context.Context, b GoBuild) (seeded bool)
	// Used is told what a go command was built from, and returns the packs that any of it came out of.
	Used(b GoBuild, packages []GoPackage) []v1.Hash
}

// GoBuild is the go commands that compile alike.
type GoBuild struct {
	Go       string // its version
	Tools    string // a hash of the compiler, since vendors patch Go without renaming it
	Platform platforms.Platform
	Module   string
	Settings string // a hash of the flags and the environment
}

// Origin tells how often a package changes.
type Origin string

// The origins.
const (
	OriginStandard   Origin = "std"
	OriginDependency Origin = "deps"
	OriginOwn        Origin = "own"
)

// ActionDigits is how much of an action ID the go command tells.
const ActionDigits = 30

// GoPackage is one that a go command compiled, or found compiled.
type GoPackage struct {
	ImportPath string
	Origin     Origin
	Action     string // the start of its action ID, in hex
	Compiled   bool
	// Private is one that depends on files that its action ID does not cover, such as the system's C headers.
	Private bool
}
