package buildkit

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	control "github.com/moby/buildkit/api/services/control"
	apitypes "github.com/moby/buildkit/api/types"
	"github.com/moby/buildkit/solver/pb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/viaduct-build/viaduct/internal/compile/worker"
	"github.com/viaduct-build/viaduct/internal/sys/progress"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
	"github.com/viaduct-build/viaduct/platforms"
)

func daemon(address string, serves ...platforms.Platform) worker.Daemon {
	return worker.Daemon{
		Address: address,
		Serves:  func(p platforms.Platform) bool { return slices.Contains(serves, p) },
	}
}

func newPool(t *testing.T, workers ...worker.Daemon) (*Pool, *strings.Builder) {
	var log strings.Builder
	p := NewPool(workers, Options{Log: progress.New(&log, progress.Options{})})
	t.Cleanup(p.Close)
	return p, &log
}

// standIn answers the two questions that a pool asks a daemon.
type standIn struct {
	control.UnimplementedControlServer
	address string
	server  *grpc.Server
	ended   <-chan struct{} // with the test
	frozen  atomic.Bool
	empty   atomic.Bool // it has no worker
}

func newStandIn(t *testing.T) *standIn {
	listener := Must(new(net.ListenConfig).Listen(t.Context(), "tcp", FreeAddress(t)))
	s := &standIn{address: "tcp://" + listener.Addr().String(), server: grpc.NewServer(), ended: t.Context().Done()}
	control.RegisterControlServer(s.server, s)
	go func() { _ = s.server.Serve(listener) }()
	t.Cleanup(s.server.Stop)
	return s
}

func (s *standIn) ListWorkers(context.Context, *control.ListWorkersRequest) (*control.ListWorkersResponse, error) {
	if s.empty.Load() {
		return &control.ListWorkersResponse{}, nil
	}
	offered := []*pb.Platform{{OS: "linux", Architecture: "s390x"}, {OS: "linux", Architecture: "amd64"}}
	return &control.ListWorkersResponse{Record: []*apitypes.WorkerRecord{{Platforms: offered}}}, nil
}

func (s *standIn) Info(context.Context, *control.InfoRequest) (*control.InfoResponse, error) {
	if s.frozen.Load() {
		<-s.ended
	}
	return &control.InfoResponse{}, nil
}

func TestTheLeastBusyWorkerForThePlatformIsChosen(t *testing.T) {
	p, _ := newPool(t, daemon("both", amd64, arm64), daemon("amd", amd64), daemon("arm", arm64))
	var chosen []string
	for _, platform := range []platforms.Platform{amd64, amd64, arm64, arm64, arm64, amd64} {
		m, _, err := p.reserve(platform)
		if m == nil {
			t.Fatalf("no slot after %v: %v", chosen, err)
		}
		chosen = append(chosen, m.Address)
	}
	Equal(t, "workers", fmt.Sprint(chosen), "[both amd arm both arm amd]")
}

func TestABuildWaitsForTheFirstFreeSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, _ := newPool(t, daemon("first", amd64), daemon("second", amd64))
		for range 2 * slots {
			Must(p.take(t.Context(), amd64))
		}
		results := make(chan string, 2)
		ctx, interrupt := context.WithCancel(t.Context())
		for range 2 {
			go func() {
				if m, err := p.take(ctx, amd64); err != nil {
					results <- err.Error()
				} else {
					results <- m.Address
				}
			}()
		}
		synctest.Wait()
		Equal(t, "builds started with no slot free", len(results), 0)

		p.release(p.members[1], nil)
		synctest.Wait()
		Equal(t, "builds started with one slot free", len(results), 1)
		Equal(t, "its worker", <-results, "second")

		interrupt()
		Equal(t, "the other build", <-results, "context canceled")
	})
}

func TestWaitingEndsWithTheLastWorker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, log := newPool(t, daemon("only", amd64))
		for range slots {
			Must(p.take(t.Context(), amd64))
		}
		time.AfterFunc(time.Minute, func() { p.release(p.members[0], errors.New("it hung up")) })
		_, err := p.take(t.Context(), amd64)
		Contains(t, fmt.Sprint(err), "no BuildKit worker is left for linux/amd64\n  only: it hung up")
		Equal(t, "warnings", log.String(), "")
	})
}

func TestCheckNamesEachWorkerTried(t *testing.T) {
	gone := "tcp://" + FreeAddress(t)
	empty := newStandIn(t)
	empty.empty.Store(true)
	p, _ := newPool(t, daemon(gone, amd64), daemon(empty.address, amd64), daemon(newStandIn(t).address, arm64))

	message := fmt.Sprint(p.Check(t.Context(), amd64))
	Contains(t, message, gone+": ", "connection refused", empty.address+": the daemon has no worker", howToStart)
	Lacks(t, message, "desc = ")

	Check(t, p.Check(t.Context(), arm64))
	Equal(t, "native architecture", p.members[2].native.Architecture, "s390x")
}

func TestOnlyALostWorkersBuildMoves(t *testing.T) {
	errBuild := errors.New("exit code: 1")
	for name, c := range map[string]struct {
		onFirst func(first *standIn, interrupt func()) error
		moves   bool
		want    error
	}{
		"success": {onFirst: func(*standIn, func()) error { return nil }},
		"a failed build": {
			onFirst: func(*standIn, func()) error { return errBuild },
			want:    errBuild,
		},
		"a dropped connection": {
			onFirst: func(*standIn, func()) error { return status.Error(codes.Unavailable, "EOF") },
			moves:   true,
		},
		"a dead worker behind a plain error": {
			onFirst: func(first *standIn, _ func()) error {
				first.server.Stop()
				return errBuild
			},
			moves: true,
		},
		"an interrupt": {
			onFirst: func(_ *standIn, interrupt func()) error {
				interrupt()
				return errBuild
			},
			want: context.Canceled,
		},
	} {
		t.Run(name, func(t *testing.T) {
			first := newStandIn(t)
			p, log := newPool(t, daemon(first.address, amd64), daemon(newStandIn(t).address, amd64))
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			moved := false
			err := p.do(ctx, amd64, func(_ context.Context, m *member) error {
				if m.Address == first.address {
					return c.onFirst(first, interrupt)
				}
				moved = true
				return nil
			})
			Equal(t, "error", err, c.want)
			Equal(t, "it moved", moved, c.moves)
			Equal(t, "it warned", strings.Contains(log.String(), first.address+" is lost"), c.moves)
			Equal(t, "slots still taken", p.members[0].busy+p.members[1].busy, 0)
		})
	}
}

func TestASilentWorkerIsLost(t *testing.T) {
	silent := newStandIn(t)
	p, _ := newPool(t, daemon(silent.address, amd64))
	Check(t, p.Check(t.Context(), amd64))
	silent.frozen.Store(true)
	p.stall = 30 * time.Millisecond
	err := p.do(t.Context(), amd64, func(ctx context.Context, _ *member) error {
		<-ctx.Done()
		return ctx.Err()
	})
	Contains(t, fmt.Sprint(err), silent.address+": it has not answered for 30ms")
}
