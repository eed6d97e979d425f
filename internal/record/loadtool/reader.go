package loadtool

import (
	"bytes"
	"os"
	"slices"
)

// maxKept bounds a line, and what is kept of the output after a summary's first line.
const maxKept = 1 << 20

// Reader finds a summary in a command's output. It is for one goroutine at a time.
type Reader struct {
	watches []watch
	// partial is the line being written. line and before are the last two that were not blank.
	partial, line, before []byte
	// export is set by AskForExport.
	export *os.File
}

// NewReader returns a Reader for the output of a command. The command's words are
// not consulted, since a shell, a script or a container may hide the tool.
func NewReader() *Reader {
	r := new(Reader)
	for _, f := range formats() {
		r.watches = append(r.watches, watch{format: f, marker: []byte(f.opens)})
	}
	return r
}

// Write takes a copy of the command's output. It never fails.
func (r *Reader) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		// A line that is too long is taken in parts.
		text := rest[:min(len(rest), maxKept-len(r.partial))]
		end := bytes.IndexAny(text, "\r\n")
		if end >= 0 {
			text = text[:end+1]
		}
		r.partial, rest = append(r.partial, text...), rest[len(text):]
		if end >= 0 || len(r.partial) == maxKept {
			r.endLine()
		}
	}
	return len(p), nil
}

func (r *Reader) endLine() {
	text := bytes.TrimSpace(dropEscapes(r.partial))
	r.partial = r.partial[:0]
	if len(text) == 0 {
		return
	}
	r.before, r.line = r.line, r.before[:0]
	r.line = append(append(append(r.line, '\n'), text...), '\n')
	for i := range r.watches {
		r.watches[i].see(r.before, r.line)
	}
}

// Summary returns the figures, once the command has ended. It returns false
// unless the output held the summary of exactly one run.
func (r *Reader) Summary() (Summary, bool) {
	if r.export != nil {
		defer func() { _ = r.export.Close() }()
		if summary, ok := readK6Export(r.export); ok {
			return summary, true
		}
	}
	r.endLine()
	var found []Summary
	for i := range r.watches {
		w := &r.watches[i]
		w.finish()
		if w.runs > 1 {
			return Summary{}, false
		} else if w.runs == 1 {
			found = append(found, w.last)
		}
	}
	// Locust prints one run both as JSON and as tables.
	found = slices.CompactFunc(found, func(a, b Summary) bool {
		return a.Tool == "locust" && b.Tool == a.Tool && b.Requests == a.Requests
	})
	if len(found) != 1 || !found[0].addsUp() {
		return Summary{}, false
	}
	return found[0], true
}

// dropEscapes removes, in place, the sequences that set colours and move the cursor.
func dropEscapes(line []byte) []byte {
	kept := line[:0]
	for {
		text, rest, found := bytes.Cut(line, []byte("\x1b["))
		kept = append(kept, text...)
		end := bytes.IndexFunc(rest, func(c rune) bool { return c >= '@' })
		if !found || end < 0 {
			return kept
		}
		line = rest[end+1:]
	}
}
