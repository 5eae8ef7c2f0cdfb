//go:build integration

package testenv

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// Containerd starts a daemon that keeps to a folder of its own, and returns its socket.
func Containerd(t testing.TB) (socket string) {
	dir := Must(os.MkdirTemp("", "containerd")) // a socket's path must be short
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	socket = filepath.Join(dir, "socket")
	Write(t, dir, Files{"config.toml": fmt.Sprintf(`version = 2
root = "%[1]s/root"
state = "%[1]s/state"
disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]
[grpc]
address = %[2]q
`, dir, socket)})
	serve(t, Command(t, "containerd", "--config", filepath.Join(dir, "config.toml")), "unix", socket)
	return socket
}
