package testenv

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
)

// AwaitProcess waits for a process to write its ID to a file, and returns the ID.
// If the test fails, the process is killed.
func AwaitProcess(t testing.TB, file string) (pid int) {
	t.Helper()
	Eventually(t, func() error {
		content, _ := os.ReadFile(file)
		_, err := fmt.Sscanf(string(content), "%d\n", &pid)
		return err
	})
	found := Must(os.FindProcess(pid))
	t.Cleanup(func() {
		if t.Failed() {
			_ = found.Kill()
		}
	})
	return pid
}

// IsRunning reports false for a zombie, too: in a container, nobody may be there to reap an orphan.
func IsRunning(t testing.TB, pid int) bool {
	t.Helper()
	if _, err := os.Stat("/proc/self/stat"); err == nil {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		return err == nil && !strings.Contains(string(stat), ") Z ")
	}
	state, err := Command(t, "ps", "-o", "stat=", "-p", strconv.Itoa(pid)).Output()
	return err == nil && !strings.Contains(string(state), "Z")
}

// AwaitEnd waits until a process has ended.
func AwaitEnd(t testing.TB, pid int) {
	t.Helper()
	Eventually(t, func() error {
		if IsRunning(t, pid) {
			return fmt.Errorf("process %d still runs", pid)
		}
		return nil
	})
}
