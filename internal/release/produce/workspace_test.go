package produce

import (
	"slices"
	"testing"

	"github.com/viaduct-build/viaduct/internal/record"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestAWorkerIsToldToGoWithoutTheWorkspace(t *testing.T) {
	for setting, carriesOver := range map[string]bool{"GOWORK=off": true, "GOWORK=/here/go.work": false} {
		open, _ := workerEnv(record.Toolchain{}, []string{setting}, nil)
		Equal(t, "the worker gets "+setting, slices.Contains(open, setting), carriesOver)
	}
}
