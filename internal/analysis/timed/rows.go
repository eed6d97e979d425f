package timed

import (
	"fmt"
	"slices"

	"github.com/pinchpoint/pinchpoint/internal/catalog"
	"github.com/pinchpoint/pinchpoint/internal/exporter/labelvalue"
)

const (
	// After leastRows, only parts of leastShownShare are shown, up to mostRows. The rest are summed.
	leastRows, mostRows = 3, 7
	leastShownShare     = 0.01
)

// Row is a Part for people.
type Row struct{ Share, Time, Place string }

// Heading introduces the rows and notes. It is empty when there are none.
func (b Budget) Heading() string {
	mean := 0.0
	for _, part := range b.Time {
		mean += part.Seconds
	}
	switch {
	case mean > 0:
		return "Where a request's " + catalog.Seconds.Format(mean) + " went"
	case len(b.TimeNotes) > 0:
		return "Where the time went is not known"
	}
	return ""
}

// Rows lists the parts that matter.
func (b Budget) Rows() []Row {
	var rows []Row
	var rest Part
	severalHosts := slices.ContainsFunc(b.Time, func(p Part) bool { return p.Host != b.Time[0].Host })
	var counted []string
	for i, part := range b.Time {
		if i >= mostRows || i >= leastRows && part.Share < leastShownShare {
			rest.Seconds, rest.Share = rest.Seconds+part.Seconds, rest.Share+part.Share
			continue
		}
		name := part.Service
		if severalHosts {
			name += "@" + part.Host
		}
		place := part.describe(name)
		if callee := name + part.Peer; part.Calls > 0 && !slices.Contains(counted, callee) {
			place, counted = place+fmt.Sprintf(", %.1f calls a request", part.Calls), append(counted, callee)
		}
		rows = append(rows, part.row(place))
	}
	if rest.Share >= leastShownShare {
		rows = append(rows, rest.row("elsewhere"))
	}
	return rows
}

func (p Part) row(place string) Row {
	share := catalog.Ratio.Format(p.Share)
	if p.Share < leastShownShare {
		share = "<1%"
	}
	return Row{share, catalog.Seconds.Format(p.Seconds), place}
}

func (p Part) describe(service string) string {
	switch p.Place {
	case Unread:
		return "waiting to be read by " + service
	case CPU:
		return "on a CPU in " + service
	case RunQueue:
		return "waiting for a CPU in " + service
	case Peer:
		if p.Service == labelvalue.Load {
			return "at " + p.Peer
		}
		return "at " + p.Peer + ", called by " + service
	default:
		return "in " + service
	}
}
