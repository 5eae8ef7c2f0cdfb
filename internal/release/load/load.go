// Package load loads a release's images for this machine into docker or podman.
package load

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"slices"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/oci/tarball"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/sys/process"
	"github.com/viaduct-build/viaduct/internal/sys/progress"
	"github.com/viaduct-build/viaduct/platforms"
)

// Engine describes the container engine to load images into. If Program is empty, Check and Load do nothing.
type Engine struct {
	Program    string
	VersionTag string // for an image that has no tag of its own
	Environ    []string
	Log        *progress.Log
}

// NotLoaded reports that loading failed. The release itself is already complete by then.
type NotLoaded struct{ error }

// hostPlatform is always a Linux platform, because engines run Linux containers on macOS and Windows too.
func hostPlatform() platforms.Platform {
	p, _ := platforms.Parse("linux/" + runtime.GOARCH)
	return p
}

// Check fails if the program is missing, or a component has images and none for this machine.
func (e Engine) Check(spec record.Spec) error {
	if e.Program == "" {
		return nil
	}
	if _, err := exec.LookPath(e.Program); err != nil {
		return fmt.Errorf("--load needs docker or podman on the PATH: %w", err)
	}
	host := hostPlatform()
	isImage := func(t record.TargetSpec) bool { return t.Image }
	runsHere := func(t record.TargetSpec) bool { return t.Image && host.Runs(t.Platform) }
	var problems config.Problems
	for _, c := range spec.Components {
		if slices.ContainsFunc(c.Targets, isImage) && !slices.ContainsFunc(c.Targets, runsHere) {
			problems.Add(config.Position{}, "--load: %s has no image for this machine, which is %s", c.Name, host)
		}
	}
	return problems.Err("")
}

// Load pipes each component's image to the engine.
func (e Engine) Load(ctx context.Context, from staging.Site, release *record.Release) error {
	if e.Program == "" {
		return nil
	}
	loaded := map[string]bool{}
	for _, c := range release.Components {
		if len(c.Tags) == 0 { // for example, in a build of only some targets
			variant := record.ComponentSpec{Name: c.Name, Variant: loaded[c.Repository]}
			c.Tags = []string{variant.TrialTag(e.VersionTag)}
		}
		loaded[c.Repository] = true
		if err := e.loadComponent(ctx, from, c); err != nil {
			return &NotLoaded{fmt.Errorf("loading %s into %s: %w", c.Name, e.Program, err)}
		}
		e.Log.Info("loaded %s:%s into %s", c.Repository, c.Tags[0], e.Program)
	}
	return nil
}

func (e Engine) loadComponent(ctx context.Context, from staging.Site, c record.Component) error {
	repo, err := from.Images(c.Repository)
	if err != nil {
		return err
	}
	var offers []verify.Offer
	for _, img := range c.Images {
		offers = append(offers, verify.Offer{Platform: img.Platform, Digest: img.Digest})
	}
	offer, _ := verify.Best(offers, hostPlatform()) // Check has made sure that there is a match
	img, err := verify.Open(ctx, repo, offer)
	if err != nil {
		return err
	}
	reader, writer := io.Pipe()
	written := make(chan error, 1)
	go func() {
		err := tarball.Write(writer, img, c.Repository, c.Tags...)
		written <- errors.Join(err, writer.CloseWithError(err))
	}()
	cmd := process.Command(ctx, e.Program, "load")
	cmd.Env = e.Environ
	cmd.Stdin = reader
	output, err := cmd.CombinedOutput()
	_ = reader.Close() // frees the writer, if the engine has stopped reading
	writeErr := <-written
	if err != nil {
		return fmt.Errorf("%w\n  %s", err, bytes.TrimSpace(output))
	}
	return writeErr
}
