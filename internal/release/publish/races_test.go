package publish_test

import (
	"fmt"
	"testing"

	"github.com/viaduct-build/viaduct/internal/release/publish"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestASlowRunPutsBackTheTagThatItOverwrote(t *testing.T) {
	play(t, true, func(s script) {
		slow := s.release("v1.1.0").until(putTag)
		s.release("v1.2.0").succeeds()
		slow.succeeds()
		s.tagNames("v1.2.0")
	})
}

func TestARerunPutsBackTheTagThatItsFirstRunOverwrote(t *testing.T) {
	play(t, true, func(s script) {
		slow := s.release("v1.1.0").until(putTag)
		s.release("v1.2.0").succeeds()
		slow.until(listTags).dies()
		s.tagNames("v1.1.0")
		s.release("v1.1.0").succeeds()
		s.tagNames("v1.2.0")
	})
}

func TestARunLooksAgainAfterItHasPutATagBack(t *testing.T) {
	play(t, true, func(s script) {
		slow := s.release("v1.1.0").until(putTag)
		s.release("v1.2.0").succeeds()
		slow.until(listTags).until(putTag)
		s.release("v1.3.0").succeeds()
		slow.succeeds()
		s.tagNames("v1.3.0")
	})
}

func TestARerunMendsATagThatWasPutBackToTheWrongRelease(t *testing.T) {
	play(t, true, func(s script) {
		slow := s.release("v1.1.0").until(putTag)
		s.release("v1.2.0").succeeds()
		slow.until(listTags).until(putTag)
		s.release("v1.3.0").succeeds()
		slow.until(listTags).dies()
		s.tagNames("v1.2.0")
		s.release("v1.1.0").succeeds()
		s.tagNames("v1.3.0")
	})
}

func TestALateRunDoesNotTakeASlowRunsWriteForARollback(t *testing.T) {
	for _, isPutBackBegun := range []bool{false, true} {
		play(t, true, func(s script) {
			slow := s.release("v1.1.0").until(putTag)
			s.release("v1.3.0").succeeds()
			slow.until(listTags)
			if isPutBackBegun {
				slow.until(putTag)
			}
			late := s.release("v1.2.0").until(putTag)
			slow.succeeds()
			late.succeeds()
			s.tagNames("v1.3.0")

			s.moveBack("v1.0.0")
			s.release("v1.0.1").succeeds()
			s.tagNames("v1.0.1")
		})
	}
}

func TestALostSwapIsJudgedAgain(t *testing.T) {
	play(t, true, func(s script) {
		slow := s.release("v1.1.0").until(swapMarker)
		s.release("v1.2.0").succeeds()
		slow.succeeds()
		s.markerNames("v1.2.0")
	})
}

func TestASlowRunPutsBackTheMarkerThatItOverwrote(t *testing.T) {
	play(t, false, func(s script) {
		slow := s.release("v1.1.0").until(putMarker)
		s.release("v1.2.0").succeeds()
		slow.succeeds()
		s.markerNames("v1.2.0")
	})
}

// A rerun that has nothing to write does not probe the store, and so takes a bucket for one with compare-and-swap.
func TestARerunPutsBackTheMarkerThatItsFirstRunOverwrote(t *testing.T) {
	for _, seemsAtomic := range []bool{false, true} {
		play(t, false, func(s script) {
			slow := s.release("v1.1.0").until(putMarker)
			s.release("v1.2.0").succeeds()
			slow.until(listMarkers).dies()
			s.markerNames("v1.1.0")
			s.atomic = seemsAtomic
			s.release("v1.1.0").succeeds()
			s.markerNames("v1.2.0")
		})
	}
}

func TestARerunMendsAMarkerThatWasPutBackToTheWrongRelease(t *testing.T) {
	play(t, false, func(s script) {
		slow := s.release("v1.1.0").until(putMarker)
		s.release("v1.2.0").succeeds()
		slow.until(listMarkers).until(putMarker)
		s.release("v1.3.0").succeeds()
		slow.until(listMarkers).dies()
		s.markerNames("v1.2.0")
		s.release("v1.1.0").succeeds()
		s.markerNames("v1.3.0")
	})
}

func TestOfTwoContentsTheFirstRecordWins(t *testing.T) {
	play(t, true, func(s script) {
		slow := s.releaseOf("v1.1.0", "slow").until("swap v1.1.0/release.json")
		s.releaseOf("v1.1.0", "fast").succeeds()
		s.writes = nil
		Contains(t, fmt.Sprint(slow.end()), "with other content")
		Equal(t, "the loser's writes", fmt.Sprint(s.writes), "[]")
	})
}

func TestTwinRunsBothSucceed(t *testing.T) {
	for _, call := range []string{"swap v1.1.0/release.json", "copy v1.1.0/tool", putTag, swapMarker} {
		play(t, true, func(s script) {
			slow := s.release("v1.1.0").until(call)
			s.release("v1.1.0").succeeds()
			slow.succeeds()
			s.tagNames("v1.1.0")
			s.markerNames("v1.1.0")
		})
	}
}

func TestANameThatAPersonMovedBackStaysBack(t *testing.T) {
	for _, next := range []string{"v1.0.0", "v1.0.1"} {
		play(t, false, func(s script) {
			s.release("v1.1.0").succeeds()
			s.moveBack("v1.0.0")
			s.release(next).succeeds()
			s.tagNames(next)
			s.markerNames(next)
		})
	}
}

func TestARerunOfTheNewerReleaseStillWinsARace(t *testing.T) {
	play(t, true, func(s script) {
		s.release("v1.1.0").succeeds()
		s.moveBack("v1.0.0")
		hotfix := s.release("v1.0.1").until(putTag)
		s.release("v1.1.0").succeeds()
		hotfix.succeeds()
		s.tagNames("v1.1.0")
	})
}

func TestARerunMendsWhatATwinOverwrote(t *testing.T) {
	play(t, true, func(s script) {
		slow := s.release("v1.1.0").until(putTag)
		s.release("v1.1.0").succeeds()
		s.release("v1.2.0").succeeds()
		slow.until(listTags).dies()
		s.release("v1.1.0").succeeds()
		s.tagNames("v1.2.0")
	})
}

func TestADryRunKnowsOfANewerRunThatHasNotEnded(t *testing.T) {
	play(t, true, func(s script) {
		s.release("v1.2.0").until(putTag).dies()
		spec := ofItsOwnCommit("v1.1.0")
		moves := Must(everywhere(s.door().site(), publish.Options{}).DryRun(s.t.Context(), spec))
		Contains(t, fmt.Sprint(moves), "app:latest v1.0.0 leave  it goes to v1.2.0")
		s.release("v1.1.0").succeeds()
		s.tagNames("v1.2.0")
	})
}
