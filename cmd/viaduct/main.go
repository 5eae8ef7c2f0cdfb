// Viaduct builds multi-architecture images from a build.yaml, and moves the CI
// marker only when every architecture of every component is there.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/sirupsen/logrus"
)

func main() {
	// Its pages are never touched. It keeps the collector from running again and again while the heap is still small.
	headroom := make([]byte, 16<<20)
	// BuildKit's and containerd's libraries log warnings that a user can do nothing about, such as a lack of fs-verity.
	logrus.SetLevel(logrus.ErrorLevel)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process at once
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, environ: os.Environ()}
	code := a.run(ctx, os.Args[1:])
	runtime.KeepAlive(headroom)
	os.Exit(code)
}
