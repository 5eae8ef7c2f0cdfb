//go:build integration

package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// Daemon is a running buildkitd.
type Daemon struct {
	Address string
	cmd     *exec.Cmd
}

// Kill ends the daemon, as a power cut would.
func (d Daemon) Kill() { _ = syscall.Kill(-d.cmd.Process.Pid, syscall.SIGKILL) }

// BuildKit starts a daemon on a unix socket or, given a PKI, on TCP with mutual TLS. It can emulate arm64.
func BuildKit(t testing.TB, pki *PKI) Daemon {
	t.Helper()
	dir := Must(os.MkdirTemp("", "bk")) // short, for the socket's sake
	t.Cleanup(func() {
		for mount := range strings.Lines(string(Must(os.ReadFile("/proc/self/mounts")))) {
			if point := strings.Fields(mount)[1]; strings.HasPrefix(point, dir+"/") { // left by a kill
				_ = syscall.Unmount(point, syscall.MNT_DETACH)
			}
		}
		_ = os.RemoveAll(dir)
	})
	Check(t, os.Symlink(Command(t, "qemu-aarch64-static").Path, filepath.Join(dir, "buildkit-qemu-aarch64")))
	network := "unix"
	address := dir + "/sock"
	args := []string{
		"--root", dir + "/root", "--otel-socket-path", dir + "/otel", "--containerd-worker=false",
		"--oci-worker-snapshotter=overlayfs", "--oci-worker-net=host", "--oci-worker-gc=false",
	}
	if pki != nil {
		network = "tcp"
		address = FreeAddress(t)
		args = append(args, "--tlscacert", pki.CA, "--tlscert", pki.Cert, "--tlskey", pki.Key)
	}
	d := Daemon{Address: network + "://" + address}
	d.cmd = Command(t, "buildkitd", append(args, "--addr", d.Address)...)
	d.cmd.Env = []string{"PATH=" + dir + ":" + os.Getenv("PATH"), "HOME=" + dir}
	serve(t, d.cmd, network, address)
	return d
}

// A stand-in for busybox, since Debian has it for the host's architecture alone.
const toolbox = `package main

import (
	"os"
	"runtime"
	"time"
)

func main() {
	switch args := os.Args[1:]; args[0] {
	case "mkdir":
		_ = os.MkdirAll(args[len(args)-1], 0o755)
	case "stamp": // the architecture, and with a second argument the clock too
		text := runtime.GOARCH
		if len(args) > 2 {
			text += time.Now().String()
		}
		_ = os.WriteFile(args[1], []byte(text), 0o644)
	case "sleep":
		time.Sleep(3 * time.Second)
	case "show":
		content, _ := os.ReadFile(args[1])
		println("it holds", string(content), "in", len(content), "bytes")
		os.Exit(len(args) - 2)
	}
}
`

// Toolbox returns a base for amd64 and arm64 whose /bin/busybox can mkdir, stamp, sleep and show.
func Toolbox(t testing.TB) v1.ImageIndex {
	dir := t.TempDir()
	Write(t, dir, Files{"go.mod": "module toolbox\n\ngo 1.24\n", "main.go": toolbox})
	var images []v1.Image
	for _, arch := range []string{"amd64", "arm64"} {
		cmd := Command(t, "go", "build", "-trimpath", "-ldflags=-s -w", "-o", arch)
		cmd.Dir = dir
		cmd.Env = append(Environ(t), "CGO_ENABLED=0", "GOARCH="+arch)
		Output(t, cmd)
		program := Must(os.ReadFile(filepath.Join(dir, arch)))
		images = append(images, Image("linux/"+arch, Entry{Name: "bin/busybox", Content: string(program)}))
	}
	return Index(images...)
}

// Toolchain returns an image of this machine's own Go, gcc, and gcc for arm64.
func Toolchain(t testing.TB) v1.Image {
	const script = `set -e
cd /
{
	for p in $(dpkg-query -W -f '${Package}:${Architecture} ' \
		dash gcc 'gcc-[0-9]*' 'cpp-[0-9]*' 'gcc-aarch64*' 'binutils*' 'libbinutils' \
		'libc6' libc6-dev 'libgcc-*' linux-libc-dev '*-arm64-cross' \
		'libisl*' 'libmpc*' 'libmpfr*' 'libgmp10' 'libzstd1' zlib1g 'libctf*' 'libjansson4' libstdc++6); do
		dpkg -L "$p" 2> /dev/null || true
	done
} | grep '^/' |
	grep -vE '^/(lib|lib64|bin|sbin)$|/share/|san[._]|cc1plus|lto1|lto-dump|gconv|libstdc\+\+\.a|/c\+\+/' |
	sed -E 's,^/(lib|lib64|bin|sbin)/,/usr/\1/,' |
	sort -u |
	while read -r f; do if [ -f "$f" ] || [ -L "$f" ]; then echo "${f#/}"; fi; done > "$1.list"
tar -cf "$1" --no-recursion bin lib lib64 -T "$1.list"
tar -rf "$1" -C "$2" --transform 's,^\.,go,' --exclude testdata --exclude '*_test.go' --exclude ./src/cmd \
	./VERSION ./go.env ./bin/go ./pkg ./src ./lib
gzip -1 "$1"`
	archive := filepath.Join(t.TempDir(), "toolchain.tar")
	Run(t, "bash", "-c", script, "bash", archive, strings.TrimSpace(Run(t, "go", "env", "GOROOT")))
	img := Must(mutate.AppendLayers(Image("linux/"+runtime.GOARCH), Must(tarball.LayerFromFile(archive+".gz"))))
	return Must(mutate.Config(img, v1.Config{Env: []string{"PATH=/go/bin:/usr/bin", "GOTOOLCHAIN=local"}}))
}
