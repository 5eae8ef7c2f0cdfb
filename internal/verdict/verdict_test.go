package verdict_test

import (
	"errors"
	"fmt"
	"io"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
	"github.com/viaduct-build/viaduct/internal/verdict"
)

func TestARefusalSurvivesWrapping(t *testing.T) {
	refusal := verdict.Refuse("%d gaps", 2)
	Equal(t, "message", refusal.Error(), "2 gaps")
	for err, want := range map[error]bool{
		refusal:                            true,
		fmt.Errorf("audit: %w", refusal):   true,
		errors.Join(io.EOF, refusal):       true,
		errors.New("audit: could not ask"): false,
		nil:                                false,
	} {
		Equal(t, fmt.Sprint(err), verdict.IsRefusal(err), want)
	}
}
