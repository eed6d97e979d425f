package collector

import (
	"strings"
	"syscall"
)

const raiseOwnLimit = "raise pinchpoint's own descriptor limit (LimitNOFILE= or ulimit -n) to 1024 or more"

// blameOwnLimit corrects the fixes of a reading that we had no descriptors for, since any source
// can meet that and each would blame itself. It goes by the text, which is all that a gap has.
func blameOwnLimit(sink *Sink, err error) error {
	starved := func(cause string) bool { return strings.Contains(cause, ": "+syscall.EMFILE.Error()) }
	for i, gap := range sink.gaps {
		if starved(gap.Cause) {
			sink.gaps[i].Fix = raiseOwnLimit
		}
	}
	if err != nil && starved(err.Error()) {
		return &FixableError{Err: err, Fix: raiseOwnLimit}
	}
	return err
}
