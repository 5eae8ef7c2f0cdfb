// Package testenv sets up what tests need: projects, images, and servers on
// loopback. With the "integration" build tag, the servers are the real programs.
package testenv

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/viaduct-build/viaduct/internal/sys/process"
)

// Must returns value, and panics on an error, which a test reports with its place.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal reports a difference.
func Equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

// Contains reports each of wants that text lacks.
func Contains(t testing.TB, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("want %q in:\n%s", want, text)
		}
	}
}

// Lacks reports each of unwanted that text has.
func Lacks(t testing.TB, text string, unwanted ...string) {
	t.Helper()
	for _, s := range unwanted {
		if strings.Contains(text, s) {
			t.Errorf("do not want %q in:\n%s", s, text)
		}
	}
}

// Files are contents by relative path.
type Files map[string]string

// Write writes files below dir. One that starts with "#!" is executable.
func Write(t testing.TB, dir string, files Files) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		mode := os.FileMode(0o644)
		if strings.HasPrefix(content, "#!") {
			mode = 0o755
		}
		Check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		Check(t, os.WriteFile(path, []byte(content), mode))
	}
}

var goCache = sync.OnceValue(func() string {
	out := Must(exec.CommandContext(context.Background(), "go", "env", "GOCACHE").Output())
	return strings.TrimSpace(string(out))
})

// Environ returns an environment with nothing of the user's but the PATH and
// Go's build cache, and in which Go and the cloud SDKs look nothing up.
func Environ(t testing.TB) []string {
	t.Helper()
	home := t.TempDir()
	Write(t, home, Files{".config/go/telemetry/mode": "off"})
	return []string{
		"PATH=" + os.Getenv("PATH"),
		"HOME=" + home,
		"XDG_RUNTIME_DIR=" + home,
		"VIADUCT_CACHE=" + filepath.Join(home, "cache"),
		"GOCACHE=" + goCache(), "GOPROXY=off", "GOTOOLCHAIN=local", "GOFLAGS=-modcacherw",
		"HTTPS_PROXY=http://127.0.0.1:9", // nothing listens there, and requests to loopback go past it
		"GORACE=atexit_sleep_ms=0", "AWS_EC2_METADATA_DISABLED=true", "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_AUTHOR_DATE=2024-01-02T03:04:05Z",
		"GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.com", "GIT_COMMITTER_DATE=2024-01-02T03:04:05Z",
	}
}

// Command returns a command for a program that must be installed. A missing one fails the test.
func Command(t testing.TB, name string, args ...string) *exec.Cmd {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		t.Fatalf("%s is not installed; .ci/run shows where to get it", name)
	}
	return process.Command(t.Context(), name, args...).Cmd // tests start daemons, and kill groups, by themselves
}

// Output runs cmd, which must succeed, and returns its standard output.
func Output(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}

// Run is Output for a plain command.
func Run(t testing.TB, name string, args ...string) string {
	t.Helper()
	return Output(t, Command(t, name, args...))
}

// FreeAddress returns a loopback address that nothing listens on, and that is the test's alone until it ends.
// The port lies below those that the kernel hands out, since one of those could be taken while a server starts.
func FreeAddress(t testing.TB) string {
	t.Helper()
	const first = 20_000
	const count = 12_000
	start := rand.IntN(count)
	for i := range count {
		address := fmt.Sprint("127.0.0.1:", first+(start+i)%count)
		// Holding the UDP port of that number keeps other tests, in any process, off the TCP one.
		hold, err := new(net.ListenConfig).ListenPacket(t.Context(), "udp", address)
		if err != nil {
			continue
		}
		t.Cleanup(func() { _ = hold.Close() })
		if l, err := new(net.ListenConfig).Listen(t.Context(), "tcp", address); err == nil {
			Check(t, l.Close())
			return address
		}
	}
	t.Fatal("no port is free")
	return ""
}

// serve starts a server that ends with the test, and waits until it listens.
func serve(t testing.TB, cmd *exec.Cmd, network, address string) {
	t.Helper()
	log := Must(os.Create(filepath.Join(t.TempDir(), "log")))
	defer log.Close()
	cmd.Stdout = log
	cmd.Stderr = log
	Check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
	Eventually(t, func() error {
		conn, err := new(net.Dialer).DialContext(t.Context(), network, address)
		if err != nil {
			return fmt.Errorf("%s: %w\n%s", cmd, err, Must(os.ReadFile(log.Name())))
		}
		return conn.Close()
	})
}

// Eventually waits for f to succeed.
func Eventually(t testing.TB, f func() error) {
	t.Helper()
	deadline := time.Now().Add(2 * time.Minute)
	for {
		err := f()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// Sum returns the SHA-256 of content, in hex.
func Sum(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

// SeedProperties runs a package's tests with a fixed seed for its property tests. -rapid.seed gives another.
func SeedProperties(m *testing.M) {
	Must(0, errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")))
	m.Run()
}
