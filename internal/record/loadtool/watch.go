package loadtool

import "bytes"

// watch looks out for one format. Each has its own copy of the output, so
// that a line which resembles another tool's cannot cut a summary short.
type watch struct {
	format
	marker []byte
	// kept is the output from the latest opening line on, and before is the line ahead of that.
	kept   []byte
	before string

	runs int
	last Summary
	// unfinished is set while last is a running total.
	unfinished bool
}

// see takes a line that has "\n" at both ends.
func (w *watch) see(before, line []byte) {
	if w.runs > 1 {
		return
	}
	if bytes.Contains(line, w.marker) {
		w.finish()
		w.before = string(bytes.TrimSpace(before))
	} else if len(w.kept) == 0 {
		return
	}
	line = line[1:]
	w.kept = append(w.kept, line[:min(len(line), maxKept-len(w.kept))]...)
}

// finish reads what has been kept.
func (w *watch) finish() {
	if len(w.kept) == 0 {
		return
	}
	p := newPassage(w.before, string(w.kept))
	w.kept = w.kept[:0]
	summary, ok := w.read(p)
	if !ok {
		return
	}
	if !w.unfinished || summary.Requests < w.last.Requests {
		w.runs++
	}
	summary.Tool = w.tool
	w.last, w.unfinished = summary, w.running != nil && w.running(p)
}
