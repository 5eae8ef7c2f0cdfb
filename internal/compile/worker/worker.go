// Package worker describes BuildKit workers and their builds in plain types, so that callers need not import BuildKit.
package worker

import "github.com/viaduct-build/viaduct/platforms"

// Schemes lists the URL schemes that a worker's address may have.
var Schemes = []string{"unix", "tcp", "docker-container", "podman-container", "kube-pod"}

// Daemon is a BuildKit daemon.
type Daemon struct {
	Address string
	Serves  func(platforms.Platform) bool // set by the user: a daemon's own list of platforms is unreliable
	TLS     *TLS
}

// TLS names the files for a connection over TCP.
type TLS struct{ CA, Cert, Key, ServerName string }

// Dockerfile is how one target is built.
type Dockerfile struct {
	Context     string // absolute
	File        string // absolute
	Target      string
	Args        map[string]string
	Secrets     map[string][]byte
	Hidden      []string // paths that are left out of the context: files of secrets, and Viaduct's output
	CacheFrom   []string
	CacheTo     string
	ShipIgnored bool // the final stage may copy git-ignored files along with tracked files
}

// Copy is what one source of a COPY, an ADD or a mount takes from the context.
type Copy struct {
	Source string
	Line   int
	Ships  bool     // the files go into the final stage
	Files  []string // absolute paths, and no folders
	// Takes reports whether the source would take a path of the context, if that existed.
	Takes func(name string, isDir bool) bool `json:"-"`
}

// BinariesContext is the named context that holds a component's Go programs.
const BinariesContext = "binaries"

// Read is an image that a Dockerfile pulls.
type Read struct {
	Name string
	Line int
	// Platform is the platform that the image must offer. It is zero if the worker's own platform decides, or if the
	// image only supplies files.
	Platform platforms.Platform
}

// DockerfileError is a mistake in a Dockerfile.
type DockerfileError struct {
	Line    int
	Message string
}

func (e *DockerfileError) Error() string { return e.Message }
