//go:build unix

package process_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/viaduct-build/viaduct/internal/sys/process"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// child notes its process ID, and then sleeps for longer than a test waits.
const child = `sh -c 'echo $$ > pid.new; mv pid.new pid; exec sleep 300' > /dev/null 2>&1`

// inBackground returns a script that ends once the child, started by launcher, is running.
func inBackground(launcher string) string {
	return launcher + " " + child + " & until [ -e pid ]; do sleep 0.01; done"
}

// Perl stands in for setsid(1), which macOS lacks.
const setsid = `perl -MPOSIX -e 'setsid; exec @ARGV'`

func shell(ctx context.Context, dir, script string) *process.Cmd {
	cmd := process.Command(ctx, "sh", "-c", script)
	cmd.Dir = dir
	return cmd
}

// TestMain lets the test binary play a program that runs one script, and is killed meanwhile.
func TestMain(m *testing.M) {
	cmd := shell(context.Background(), "", os.Getenv("SCRIPT"))
	switch os.Getenv("PLAY") {
	case "tool":
		_ = cmd.Run()
	case "user's command":
		_ = process.RunAlone(cmd)
	default:
		m.Run()
	}
}

func TestNothingOutlivesAKill(t *testing.T) {
	for name, c := range map[string]struct{ play, script string }{
		"a grandchild":          {play: "tool", script: child + "; true"},
		"a cleared environment": {play: "user's command", script: "env -i " + child + "; true"},
		"another session":       {play: "user's command", script: setsid + " " + child + "; true"},
	} {
		t.Run(name, func(t *testing.T) {
			parent := Command(t, Must(os.Executable()))
			parent.Dir = t.TempDir()
			parent.Env = append(os.Environ(), "PLAY="+c.play, "SCRIPT="+c.script)
			Check(t, parent.Start())
			pid := AwaitProcess(t, filepath.Join(parent.Dir, "pid"))
			Check(t, syscall.Kill(-parent.Process.Pid, syscall.SIGKILL)) // its whole group, as a CI runner does
			_ = parent.Wait()
			AwaitEnd(t, pid)
		})
	}
}

func TestRunEndsWhatIsLeftBehind(t *testing.T) {
	dir := t.TempDir()
	Check(t, shell(t.Context(), dir, inBackground("")).Run())
	AwaitEnd(t, AwaitProcess(t, filepath.Join(dir, "pid")))
}

func TestABatchKeepsItsChildrenUntilClose(t *testing.T) {
	for _, launcher := range []string{"", "nohup", setsid} {
		dir := t.TempDir()
		var batch process.Batch
		Check(t, batch.Run(shell(t.Context(), dir, inBackground(launcher))))
		pid := AwaitProcess(t, filepath.Join(dir, "pid"))
		Check(t, process.RunAlone(shell(t.Context(), dir, "true")))
		Equal(t, launcher+": it runs after another batch has ended", IsRunning(t, pid), true)
		batch.Close()
		AwaitEnd(t, pid)
	}
}

func TestCancelEndsTheChildren(t *testing.T) {
	dir := t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cmd := shell(ctx, dir, child+"; true")
	Check(t, cmd.Start())
	pid := AwaitProcess(t, filepath.Join(dir, "pid"))
	cancel()
	AwaitEnd(t, pid)
	Contains(t, fmt.Sprint(cmd.Wait()), "killed")
}

func TestResultsAreThoseOfExec(t *testing.T) {
	const script = "echo out; echo err >&2; exit 7"
	out, err := shell(t.Context(), "", script).Output()
	failure, _ := errors.AsType[*exec.ExitError](err)
	Equal(t, "Output", fmt.Sprint(string(out), string(failure.Stderr), failure.ExitCode()), "out\nerr\n7")
	out, _ = shell(t.Context(), "", script).CombinedOutput()
	Equal(t, "CombinedOutput", strings.Join(strings.Fields(string(out)), " "), "out err")
	err = process.Command(t.Context(), "no-such-program").Run()
	Equal(t, "a missing program", errors.Is(err, exec.ErrNotFound), true)
}
