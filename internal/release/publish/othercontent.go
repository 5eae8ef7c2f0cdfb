package publish

import (
	"errors"
	"fmt"
	"strings"
)

// otherContent is the error for a tag, page or record that has our version with other content.
type otherContent struct {
	holder      string // says what has the version
	differences []string
	causes      []string // how the release that is there was made otherwise
	byPreview   bool     // the run that fails is a preview
}

func (e *otherContent) Error() string {
	const most = 20
	lines := []string{e.holder + " already, with other content"}
	for _, difference := range e.differences[:min(most, len(e.differences))] {
		if strings.Contains(difference, ": ") { // a place, and what differs there
			lines = append(lines, "what differs in "+difference)
		} else {
			lines = append(lines, "what differs: "+difference)
		}
	}
	if len(e.differences) > most {
		lines = append(lines, fmt.Sprintf("and %d more", len(e.differences)-most))
	}
	if len(e.causes) > 0 {
		lines = append(lines, "that release was made otherwise: "+strings.Join(e.causes, "; "))
	}
	cure := "give this build a version of its own, or pass --force to replace that release"
	if e.byPreview {
		cure = "give this build a version of its own: it is a preview, and never replaces a release"
	}
	return strings.Join(append(lines, cure), "\n  ")
}

// withCauses copies the causes from the record's conflict to a tag's conflict. Only the record says how the earlier
// release was made.
func withCauses(conflict error, moves []Move) error {
	ofTag, isOtherContent := errors.AsType[*otherContent](conflict)
	for _, m := range moves {
		if ofRecord, ok := errors.AsType[*otherContent](m.conflict); ok && isOtherContent && ofRecord.causes != nil {
			ofTag.causes = ofRecord.causes
		}
		if ofRecord, ok := errors.AsType[*otherContent](m.conflict); ok && isOtherContent && ofTag.differences == nil {
			ofTag.differences = ofRecord.differences // a chart's tag cannot say what differs
		}
	}
	return conflict
}
