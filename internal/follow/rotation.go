package follow

import (
	"bytes"
	"compress/gzip"
	"io"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pinchpoint/pinchpoint/internal/procdir"
)

const (
	// A rotated file is closed once it has been quiet for closeAfter, provided that its
	// new name is known, so that it can be opened again, or the writer has moved on.
	closeAfter = 3 * time.Second
	// abandonAfter closes it regardless, so that a deleted log frees its disk.
	abandonAfter = 10 * time.Minute
	maxRotated   = 16

	// clockSlack covers file times, which lag the clock by up to a kernel tick.
	clockSlack = 20 * time.Millisecond

	// maxUnzipped bounds the search in a compressed copy. A bigger log takes so
	// long to compress that its plain copy is still there to be found.
	maxUnzipped = 128 << 20
	// maxUnread bounds what is taken from a compressed copy, which is held in memory.
	maxUnread = 16 << 20
)

func (f *Follower) retire(c *cursor) {
	c.active = f.now()
	if f.rotated = append(f.rotated, c); len(f.rotated) > maxRotated {
		f.rotated[0].close()
		f.rotated = slices.Delete(f.rotated, 0, 1)
	}
}

// sibling is a file that rotation may have made of the log: access.log.1, access.log-20270102.gz.
type sibling struct {
	path string
	stat unix.Stat_t
}

func (s *sibling) compressed() bool { return strings.HasSuffix(s.path, ".gz") }

func (s *sibling) modified() time.Time { return time.Unix(s.stat.Mtim.Unix()) }

// siblings lists the newest first. What cannot be listed is merely not recovered.
func (f *Follower) siblings() []sibling {
	if f.tree == nil {
		return nil
	}
	literal := strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]", `\`, `[\\]`).Replace(f.path)
	paths, _ := f.tree.Glob(literal + `[._\-]*`)
	var found []sibling
	for _, path := range paths {
		if stat, err := f.tree.Stat(path); err == nil {
			found = append(found, sibling{path, stat})
		}
	}
	slices.SortFunc(found, func(a, b sibling) int { return b.modified().Compare(a.modified()) })
	return found
}

// tendRotated closes the rotated files that have gone quiet, and reopens those
// that grow after all: a worker from before a reload can write hours later.
func (f *Follower) tendRotated(now time.Time, thorough bool) {
	if !thorough {
		return
	}
	for _, c := range f.rotated {
		if c.file == nil {
			f.reopenIfGrown(c)
			continue
		}
		if _, err := c.look(now); err != nil || c.behind || now.Sub(c.active) < closeAfter {
			continue
		}
		_, named := f.locate(c)
		if movedOn := f.current != nil && f.current.size > 0; named || movedOn || now.Sub(c.active) > abandonAfter {
			c.close()
		}
	}
}

// locate finds a rotated file's present name and size.
func (f *Follower) locate(c *cursor) (size int64, found bool) {
	if f.tree == nil {
		return 0, false
	}
	if stat, err := f.tree.Stat(c.name); err == nil && IDOf(&stat) == c.id {
		return stat.Size, true
	} else if procdir.OwnFault(err) {
		return 0, false // the name may still be right
	}
	for _, s := range f.siblings() {
		if IDOf(&s.stat) == c.id && !s.compressed() {
			c.name = s.path
			return s.stat.Size, true
		}
	}
	c.name = ""
	return 0, false
}

func (f *Follower) reopenIfGrown(c *cursor) {
	if c.name == "" {
		return
	}
	if size, found := f.locate(c); !found || size <= c.size {
		return
	}
	opened, err := f.open(c.name)
	if err != nil {
		return
	}
	if !opened.sameFile(c) || c.offset > 0 && !c.continuesIn(opened.file) {
		opened.close()
		c.name = ""
		return
	}
	c.file = opened.file
}

// adoptMissed reads the files that came and went between two polls: a log that
// was rotated twice, or the copy of one that was empty at the last poll.
func (f *Follower) adoptMissed() {
	since, newest := f.polled.Add(-clockSlack), f.newestSibling
	for _, s := range f.siblings() {
		numbered := len(s.path) > len(f.path)+1 && strings.Trim(s.path[len(f.path):], "0123456789._-") == ""
		if !numbered || s.modified().Before(since) || f.Reads(IDOf(&s.stat)) {
			continue
		}
		c, err := f.open(s.path)
		if err != nil {
			continue
		}
		f.noteBirth(c)
		if c.born.Before(since) || !c.born.After(newest) || slices.ContainsFunc(f.rotated, c.sameFile) || f.isCopy(c, s.stat.Size) {
			c.close()
			continue
		}
		f.retire(c)
	}
}

func (f *Follower) noteBirth(c *cursor) {
	if c.born.After(f.newestSibling) {
		f.newestSibling = c.born
	}
}

// isCopy reports whether a file's content is still in one that is being read.
func (f *Follower) isCopy(c *cursor, size int64) bool {
	end := cursor{file: c.file}
	end.moveTo(size)
	return size == 0 || slices.ContainsFunc(append(slices.Clip(f.rotated), f.current), func(held *cursor) bool {
		return held != nil && held.file != nil && end.continuesIn(held.file)
	})
}

// finishFromCopy reads, from the copy that copytruncate made, the lines that
// were written between the last poll and the truncation.
func (f *Follower) finishFromCopy(truncated *cursor) {
	// A compressed copy may keep its time only to the second.
	since := f.polled.Truncate(time.Second).Add(-clockSlack)
	finished := false
	for _, s := range f.siblings() {
		if s.modified().Before(since) || f.Reads(IDOf(&s.stat)) {
			continue
		}
		c, err := f.open(s.path)
		if err != nil {
			continue
		}
		f.noteBirth(c)
		c.offset, c.tail, c.skipping = truncated.offset, slices.Clone(truncated.tail), truncated.skipping
		switch {
		case finished:
		case s.compressed():
			finished = f.finishCompressed(c)
		case c.continuesIn(c.file):
			finished = true
			f.retire(c)
			continue
		}
		c.close()
	}
}

func (f *Follower) finishCompressed(c *cursor) bool {
	content, err := gzip.NewReader(c.file)
	if err != nil || c.offset > maxUnzipped {
		return false
	}
	if _, err := io.CopyN(io.Discard, content, c.offset-int64(len(c.tail))); err != nil {
		return false
	}
	rest, err := io.ReadAll(io.LimitReader(content, maxUnread))
	if err != nil { // it is still being written, so the plain copy is there too
		return false
	}
	c.offset, c.size = int64(len(c.tail)), int64(len(rest))
	for c.behind = true; c.behind; {
		if c.step(bytes.NewReader(rest), f) != nil {
			return false
		}
	}
	return true
}
