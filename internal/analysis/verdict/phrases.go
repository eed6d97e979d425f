package verdict

import (
	"fmt"
	"slices"
	"time"

	"github.com/pinchpoint/pinchpoint/internal/exporter/labelvalue"
)

// Label introduces the verdict.
func (r *Result) Label() string {
	switch r.Verdict.ID {
	case None:
		return "No bottleneck"
	case Inconclusive:
		return "Inconclusive"
	}
	return "Bottleneck"
}

// OtherCauses are the causes besides the verdict.
func (r *Result) OtherCauses() []Finding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool {
		return f.Role != Cause || f.ID == r.Verdict.ID && f.Subject == r.Verdict.Subject && f.Host == r.Verdict.Host
	})
}

// Symptoms are the findings that are not causes.
func (r *Result) Symptoms() []Finding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool { return f.Role == Cause })
}

// Name is a finding's title and subject, with its host if the run has several.
func (r *Result) Name(f Finding) string {
	if f.Role == "" || f.Subject == labelvalue.Load {
		return f.Title
	}
	name := f.Title + " on " + f.Subject
	if len(r.Hosts) > 1 {
		name += " at " + f.Host
	}
	return name
}

// Headline is a finding's name and when it held.
func (r *Result) Headline(f Finding) string {
	if len(f.Periods) == 0 {
		return r.Name(f)
	}
	start := r.Span.Load().Start
	when := Clock(f.Periods[0].Start.Sub(start)) + " to " + Clock(f.Periods[len(f.Periods)-1].End.Sub(start))
	if len(f.Periods) > 1 {
		when += ", on and off"
	}
	return r.Name(f) + " (" + when + ")"
}

// Clock writes a time since the load began, as 0:07 or 1:02:07.
func Clock(d time.Duration) string {
	seconds := int(d.Round(time.Second).Seconds())
	if seconds >= 3600 {
		return fmt.Sprintf("%d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
	}
	return fmt.Sprintf("%d:%02d", seconds/60, seconds%60)
}

// Phrases describes the state after the cool-down. A nil Recovery has none.
func (r *Recovery) Phrases() []string {
	if r == nil {
		return nil
	}
	if r.Recovered {
		return []string{"queues, connections and restarts were back at their baseline"}
	}
	var phrases []string
	for _, l := range r.Lingering {
		phrases = append(phrases, fmt.Sprintf("%s stayed at %.0f, up from %.0f", l.What, l.After, l.Before))
	}
	return phrases
}
