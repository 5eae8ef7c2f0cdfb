package progress

import (
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestPlain(t *testing.T) {
	got := Plain("a::b\n  ::error::x\r::stop\x1b[2J\r\n##[group]\tend")
	Equal(t, "text", got, "a::b\n  : :error::x\ufffd::stop\ufffd[2J\n## [group]\tend")
}
