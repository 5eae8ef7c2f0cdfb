package publish_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/gate"
	"github.com/viaduct-build/viaduct/internal/release/publish"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func inBothStores(t *testing.T, story func(script)) {
	for _, atomic := range []bool{true, false} {
		play(t, atomic, story)
	}
}

func (s script) allNames(version string) {
	s.t.Helper()
	s.tagNames(version)
	s.markerNames(version)
}

func TestAYankedReleaseNeverComesBack(t *testing.T) {
	inBothStores(t, func(s script) {
		s.release("v1.1.0").succeeds()
		s.yank("v1.1.0").succeeds()
		s.allNames("v1.0.0")
		s.writes = nil
		rerun := s.release("v1.1.0")
		s.writes = nil
		Contains(t, fmt.Sprint(rerun.end()), `v1.1.0 was yanked`)
		Equal(t, "the rerun's writes", fmt.Sprint(s.writes), "[]")
		s.release("v1.0.1").succeeds()
		s.allNames("v1.0.1")
	})
}

func TestAYankedReleaseIsOlderThanAnyOther(t *testing.T) {
	inBothStores(t, func(s script) {
		s.release("v1.1.0").succeeds()
		s.yank("v1.1.0").until("walk ").dies()
		s.release("v1.0.1").succeeds()
		s.allNames("v1.0.1")
	})
}

func TestWhoInherits(t *testing.T) {
	change := func(s script, edit func(*record.Release)) {
		release := s.record("v1.1.0").Clone()
		edit(release)
		s.objects["v1.1.0/release.json"] = string(record.Encode(release))
	}
	for name, disqualify := range map[string]func(script){
		"yanked":     func(s script) { s.yank("v1.1.0").succeeds() },
		"a preview":  func(s script) { change(s, func(r *record.Release) { r.Preview = true }) },
		"incomplete": func(s script) { change(s, func(r *record.Release) { r.Complete = false }) },
		"the same commit": func(s script) {
			change(s, func(r *record.Release) { r.Commit = s.record("v1.2.0").Commit })
		},
		"lacks a file": func(s script) { delete(s.objects, "v1.1.0/tool") },
		"lacks its tag": func(s script) {
			delete(s.tags, record.Name{Repository: latestTag.Repository, Tag: "v1.1.0"})
		},
		"damaged": func(s script) { s.objects["v1.1.0/release.json"] = "{" },
		"without the names": func(s script) {
			change(s, func(r *record.Release) { r.Markers, r.Components[0].Tags = nil, []string{"v1.1.0"} })
		},
	} {
		t.Run(name, func(t *testing.T) {
			play(t, true, func(s script) {
				s.release("v1.1.0").succeeds()
				s.release("v1.2.0").succeeds()
				disqualify(s)
				s.yank("v1.2.0").succeeds()
				s.allNames("v1.0.0")
			})
		})
	}
}

func TestANameWithoutAnHeirIsRemoved(t *testing.T) {
	inBothStores(t, func(s script) {
		s.yank("v1.0.0").succeeds()
		s.allNames("")
		Equal(t, "the version tag", s.versionAt(record.Name{Repository: latestTag.Repository, Tag: "v1.0.0"}), "v1.0.0")
	})
}

func TestAYankLeavesWhatAPersonMovedFurtherBack(t *testing.T) {
	inBothStores(t, func(s script) {
		s.release("v1.1.0").succeeds()
		s.release("v1.2.0").succeeds()
		s.moveBack("v1.0.0")
		s.yank("v1.2.0").until("walk ").dies()
		s.yank("v1.2.0").succeeds()
		s.allNames("v1.0.0")
	})
}

func TestAYankListsATagThatAPersonMade(t *testing.T) {
	play(t, true, func(s script) {
		s.release("v1.1.0").succeeds()
		s.tags[record.Name{Repository: latestTag.Repository, Tag: "prod"}] = s.tags[latestTag]
		var outcomes []string
		for _, m := range Must(yankerOf(s.door().site()).Yank(s.t.Context(), noteOf("v1.1.0"))) {
			outcomes = append(outcomes, fmt.Sprint(m.Name, " ", m.Outcome, " ", m.To))
		}
		const want = "latest.txt move v1.0.0; example.test/ci/app:prod stuck ; example.test/ci/app:latest move v1.0.0"
		Equal(t, "the moves", strings.Join(outcomes, "; "), want)
	})
}

func TestAYankPutsBackANewerReleaseThatItOverwrote(t *testing.T) {
	for _, call := range []string{putTag, putMarker} {
		play(t, false, func(s script) {
			s.release("v1.1.0").succeeds()
			yank := s.yank("v1.1.0").until(call)
			s.release("v1.0.1").succeeds()
			yank.succeeds()
			s.allNames("v1.0.1")
		})
	}
}

func TestAYankPutsBackANewerReleaseThatItRemoved(t *testing.T) {
	for _, call := range []string{"remove example.test", "delete latest.txt"} {
		inBothStores(t, func(s script) {
			yank := s.yank("v1.0.0").until(call)
			s.release("v1.0.1").succeeds()
			yank.succeeds()
			s.allNames("v1.0.1")
		})
	}
}

func TestARunThatIsYankedMidwayTakesItsOwnNamesBack(t *testing.T) {
	for _, call := range []string{putTag, swapMarker} {
		inBothStores(t, func(s script) {
			bad := s.release("v1.1.0").until(call)
			s.yank("v1.1.0").succeeds()
			Contains(t, fmt.Sprint(bad.end()), "was yanked")
			s.allNames("v1.0.0")
		})
	}
}

func TestAHotfixTakesATagThatItHadLeftToAReleaseThatIsNowYanked(t *testing.T) {
	inBothStores(t, func(s script) {
		s.release("v1.1.0").succeeds()
		hotfix := s.release("v1.0.1").until("copy v1.0.1/tool")
		s.yank("v1.1.0").succeeds()
		hotfix.succeeds()
		s.allNames("v1.0.1")
	})
}

func TestATagThatWasHandedToAReleaseThatIsNowYankedComesBack(t *testing.T) {
	play(t, true, func(s script) {
		slow := s.release("v1.0.1").until(putTag)
		s.release("v1.1.0").succeeds()
		slow.until(listTags).until(putTag)
		s.yank("v1.1.0").succeeds()
		slow.until("swap v1.0.1/release.json")
		s.tagNames("v1.0.1")
		slow.succeeds()
	})
}

func TestAnHeirThatIsYankedMeanwhileKeepsNoName(t *testing.T) {
	for _, call := range []string{putTag, swapMarker} {
		inBothStores(t, func(s script) {
			s.release("v1.1.0").succeeds()
			s.release("v1.2.0").succeeds()
			slow := s.yank("v1.2.0").until(call)
			s.yank("v1.1.0").succeeds()
			slow.succeeds()
			s.allNames("v1.0.0")
		})
	}
}

func TestAMarkerThatIsSetTooLateForAYankGoesBack(t *testing.T) {
	play(t, true, func(s script) {
		s.release("v1.1.0").succeeds()
		s.objects["green.txt"] = "v1.0.0\n"
		d := s.door()
		passed := Must(gate.Released(s.t.Context(), d.site(), s.record("v1.1.0")))
		set := s.newRun(d, func() error {
			return publish.SetMarker(s.t.Context(), passed, record.Marker{Name: "green.txt"}, publish.Options{})
		})
		set.until("swap green.txt")
		s.yank("v1.1.0").succeeds()
		Contains(t, fmt.Sprint(set.end()), "was yanked")
		Equal(t, "the marker", s.objects["green.txt"], "v1.0.0\n")
	})
}

func TestARerunClearsWhatFailedRunsStaged(t *testing.T) {
	play(t, true, func(s script) {
		s.releaseOf("v1.1.0", "never published")
		s.release("v1.1.0").until(putTag).dies()
		s.release("v1.1.0").succeeds()
		for key := range s.objects {
			Lacks(t, key, record.StagedDir)
		}
	})
}

func TestAnHeirThatIsYankedAfterTheListingNeverGetsAName(t *testing.T) {
	play(t, true, func(s script) {
		s.release("v1.1.0").succeeds()
		s.release("v1.2.0").succeeds()
		slow := s.yank("v1.2.0").until("read latest.txt")
		s.yank("v1.1.0").succeeds()
		slow.until(putTag)
		s.markerNames("v1.0.0")
		slow.succeeds()
	})
}

func TestAYankRemovesNoTagThatAPersonHasJustMoved(t *testing.T) {
	play(t, true, func(s script) {
		theirs := pass(s.t, s.door().site(), ofItsOwnCommit("v0.9.0"), "content").Release()
		yank := s.yank("v1.0.0").until("swap .claims/tags")
		s.tags[latestTag] = theirs.Components[0].Digest
		yank.succeeds()
		s.tagNames("v0.9.0")
	})
}

func TestAYankThatAnUndoOvertakesMovesNothing(t *testing.T) {
	play(t, true, func(s script) {
		s.release("v1.1.0").succeeds()
		yank := s.yank("v1.1.0").until("walk ")
		Check(s.t, yankerOf(s.door().site()).Undo(s.t.Context(), noteOf("v1.1.0"), func() error {
			Contains(s.t, fmt.Sprint(yank.end()), "another run has restored v1.1.0")
			return nil
		}))
		s.allNames("v1.1.0")
	})
}

func TestAnUndoThatAYankOvertakesLeavesTheNote(t *testing.T) {
	play(t, true, func(s script) {
		s.yank("v1.0.0").succeeds()
		note := noteOf("v1.0.0")
		err := yankerOf(s.door().site()).Undo(s.t.Context(), note, s.yank("v1.0.0").end)
		Contains(s.t, fmt.Sprint(err), "was yanked")
		Contains(s.t, s.objects[note.Source().YankKey()], string(record.YankDone))
	})
}
