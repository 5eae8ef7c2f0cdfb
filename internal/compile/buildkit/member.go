package buildkit

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/moby/buildkit/client"
	_ "github.com/moby/buildkit/client/connhelper/dockercontainer" // docker-container://
	_ "github.com/moby/buildkit/client/connhelper/kubepod"         // kube-pod://
	_ "github.com/moby/buildkit/client/connhelper/podmancontainer" // podman-container://
	"github.com/moby/buildkit/util/grpcerrors"
	specs "github.com/opencontainers/image-spec/specs-go/v1"
	"google.golang.org/grpc/codes"

	"github.com/viaduct-build/viaduct/internal/compile/worker"
	"github.com/viaduct-build/viaduct/internal/sys/network"
)

// member is a pool's connection to one worker.
type member struct {
	worker.Daemon

	dialed      sync.Once // sets the next three fields
	unreachable error
	client      *client.Client
	native      specs.Platform

	// The pool's lock guards these.
	busy int
	lost error
}

// task is a function that runs on a connected member.
type task func(context.Context, *member) error

// try runs a build on the member. lost is set if the worker has become unreachable, and err if the build failed. After
// a failure, try pings the worker to tell the two cases apart.
func (m *member) try(ctx context.Context, stall time.Duration, build task) (lost, err error) {
	if err := m.connect(ctx, stall); err != nil {
		return err, nil
	}
	buildCtx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go m.watch(buildCtx, stall, cancel)
	err = build(buildCtx, m)
	switch {
	case err == nil || ctx.Err() != nil:
		return nil, err
	case buildCtx.Err() != nil:
		return context.Cause(buildCtx), err
	case grpcerrors.Code(err) == codes.Unavailable:
		return errors.New("it hung up"), err
	}
	return m.ping(ctx, stall), err
}

// watch pings the worker regularly, since a machine that has lost power never closes its connection.
func (m *member) watch(ctx context.Context, stall time.Duration, lose context.CancelCauseFunc) {
	for network.Sleep(ctx, stall/3) == nil {
		if err := m.ping(ctx, stall); err != nil {
			lose(err)
		}
	}
}

func (m *member) ping(ctx context.Context, stall time.Duration) error {
	deadline := time.Now().Add(stall)
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	_, err := m.client.Info(ctx)
	// The worker is told the deadline, and may end the call before our own timer fires.
	if err != nil && !time.Now().Before(deadline) {
		return fmt.Errorf("it has not answered for %s", stall)
	}
	return err
}

func (m *member) connect(ctx context.Context, stall time.Duration) error {
	m.dialed.Do(func() { m.unreachable = m.dial(ctx, stall) })
	return m.unreachable
}

func (m *member) close() {
	m.dialed.Do(func() {}) // waits for a dial that is under way
	if m.client != nil {
		_ = m.client.Close()
	}
}

func (m *member) dial(ctx context.Context, stall time.Duration) error {
	c, err := client.New(context.WithoutCancel(ctx), m.Address, tlsOptions(m.TLS)...)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, stall)
	defer cancel()
	native, err := nativePlatform(ctx, c)
	if err != nil {
		_ = c.Close()
		return errors.New(brief(err))
	}
	m.client = c
	m.native = native
	return nil
}

func tlsOptions(t *worker.TLS) []client.ClientOpt {
	if t == nil {
		return nil
	}
	trust := client.WithServerConfigSystem(t.ServerName)
	if t.CA != "" {
		trust = client.WithServerConfig(t.ServerName, t.CA)
	}
	if t.Cert == "" {
		return []client.ClientOpt{trust}
	}
	return []client.ClientOpt{trust, client.WithCredentials(t.Cert, t.Key)}
}

func nativePlatform(ctx context.Context, c *client.Client) (specs.Platform, error) {
	workers, err := c.ListWorkers(ctx)
	if err != nil {
		return specs.Platform{}, err
	}
	if len(workers) == 0 || len(workers[0].Platforms) == 0 {
		return specs.Platform{}, errors.New("the daemon has no worker")
	}
	return workers[0].Platforms[0], nil
}

// brief returns an error's message without gRPC's prefixes.
func brief(err error) string {
	text := err.Error()
	if i := strings.LastIndex(text, "desc = "); i >= 0 {
		text = strings.Trim(text[i+len("desc = "):], `"`)
	}
	return text
}
