// Package compare sets runs side by side, and says what changed and whether it helped.
package compare

import (
	"fmt"
	"math"
	"slices"

	"github.com/pinchpoint/pinchpoint/internal/catalog"
)

// Outcome is what a change did.
type Outcome string

// The outcomes.
const (
	Gain         Outcome = "gain"
	Loss         Outcome = "loss"
	NoDifference Outcome = "no_difference"
	// WaitMoved means that a larger pool only made the database slower.
	WaitMoved Outcome = "wait_moved"
	// Unknown means that a run has no source that counts requests.
	Unknown Outcome = "unknown"
)

// Result is a comparison. Its JSON form is a public interface.
type Result struct {
	Runs []Run `json:"runs"`
	// Comparisons sets each run against the one before it.
	Comparisons []Comparison `json:"comparisons"`
	// Sweep is nil unless three or more runs differ in one service's workers.
	Sweep *Sweep `json:"sweep,omitempty"`
}

// Comparison is the step from one run to the next.
type Comparison struct {
	From    string   `json:"from"`
	To      string   `json:"to"`
	Outcome Outcome  `json:"outcome"`
	Changes []Change `json:"changes"`
	// Confounded is set when more than one variable changed.
	Confounded bool     `json:"confounded"`
	Evidence   []string `json:"evidence"`
}

// Change is a setting that differs. A side is nil where the run has no such setting.
type Change struct {
	Name    string   `json:"name"`
	Subject string   `json:"subject"`
	From    *float64 `json:"from"`
	To      *float64 `json:"to"`

	elastic bool
}

// Runs compares two or more runs.
func Runs(runs []Run) *Result {
	result := &Result{Runs: runs, Sweep: sweepOf(runs)}
	for i := 1; i < len(runs); i++ {
		result.Comparisons = append(result.Comparisons, comparePair(runs[i-1], runs[i]))
	}
	return result
}

func comparePair(a, b Run) Comparison {
	c := Comparison{From: a.Name, To: b.Name, Changes: changes(a, b)}
	c.Confounded = len(c.Changes) > 1
	if a.Throughput == nil || b.Throughput == nil || a.Traffic.Source != b.Traffic.Source {
		c.Outcome, c.Evidence = Unknown, []string{"Both runs need the same source of requests: use one load tool, and run both as root."}
		return c
	}
	better := throughputTolerance().direction(*a.Throughput, *b.Throughput)
	c.Evidence = []string{describe("Throughput", catalog.PerSecond, *a.Throughput, *b.Throughput, throughputTolerance())}
	if a.Latency != nil && b.Latency != nil {
		// In a closed loop latency mirrors throughput, so it has that noise too.
		latency := timeTolerance()
		if slowest := min(a.Throughput.Value, b.Throughput.Value); slowest > 0 {
			latency.share += throughputTolerance().noise(*a.Throughput, *b.Throughput) / slowest
		}
		c.Evidence = append(c.Evidence, describe("Mean latency", catalog.Seconds, *a.Latency, *b.Latency, latency))
		// At a paced rate throughput cannot move, and latency decides.
		if better == 0 {
			better = -latency.direction(*a.Latency, *b.Latency)
		}
	}
	c.Outcome = []Outcome{Loss, NoDifference, Gain}[better+1]
	if moved := movedWait(a, b, c.Changes); better <= 0 && moved != nil {
		c.Outcome, c.Evidence = WaitMoved, append(c.Evidence, moved...)
	}
	return c
}

func changes(a, b Run) []Change {
	all := []Change{}
	if len(a.Services) == 0 || len(b.Services) == 0 {
		return all // a run that saw nothing shows no change
	}
	for _, to := range b.Settings {
		if from, ok := find(a.Settings, to); ok && to.differsFrom(from) {
			all = append(all, Change{to.Name, to.Subject, &from.Value, &to.Value, from.elastic || to.elastic})
		} else if !ok && optional(to, a) {
			all = append(all, Change{to.Name, to.Subject, nil, &to.Value, false})
		}
	}
	for _, from := range a.Settings {
		if _, ok := find(b.Settings, from); !ok && optional(from, b) {
			all = append(all, Change{from.Name, from.Subject, &from.Value, nil, false})
		}
	}
	return withoutEchoes(all)
}

// optional reports whether a setting's absence from a run is a change in
// itself: a service that is gone, or a limit that a service there does not have.
func optional(s Setting, without Run) bool {
	present := slices.ContainsFunc(without.Services, func(service Service) bool { return service.Name == s.Subject })
	return s.Name == processesSetting || present && s.Name != threadsSetting
}

// withoutEchoes drops the changes that only follow from another: the processes
// of a worker pool that was resized, and a few threads that a runtime added.
func withoutEchoes(all []Change) []Change {
	others := slices.Clone(all)
	return slices.DeleteFunc(all, func(c Change) bool {
		if c.Name == threadsSetting && c.elastic {
			return len(others) > 1 && math.Abs(c.growth()) <= driftThreads
		}
		return c.Name == processesSetting && c.growth() != 0 &&
			slices.ContainsFunc(others, func(o Change) bool { return o.Name == poolSetting && o.growth() == c.growth() })
	})
}

func (c Change) growth() float64 {
	if c.From == nil || c.To == nil {
		return 0
	}
	return *c.To - *c.From
}

func find(settings []Setting, like Setting) (Setting, bool) {
	i := slices.IndexFunc(settings, func(s Setting) bool { return s.Name == like.Name && s.Subject == like.Subject })
	if i < 0 {
		return Setting{}, false
	}
	return settings[i], true
}

// movedWait returns the evidence that a larger pool handed its queue to the database, or nil.
func movedWait(a, b Run, changes []Change) []string {
	if !slices.ContainsFunc(changes, func(c Change) bool { return c.Name == poolSetting && c.growth() > 0 }) {
		return nil
	}
	var evidence []string
	slower := false
	for _, to := range b.Times {
		i := slices.IndexFunc(a.Times, func(t Time) bool { return t.Kind == to.Kind && t.Subject == to.Subject })
		if i < 0 {
			continue
		}
		direction := timeTolerance().direction(a.Times[i].Measured, to.Measured)
		isService := to.Kind == PoolHold || to.Kind == DatabaseTime
		if isService && direction > 0 || !isService && direction < 0 {
			evidence = append(evidence, describe(to.label(), catalog.Seconds, a.Times[i].Measured, to.Measured, timeTolerance()))
			slower = slower || isService
		}
	}
	if !slower {
		return nil
	}
	return evidence
}

func describe(what string, unit catalog.Unit, a, b Measured, t tolerance) string {
	text := fmt.Sprintf("%s went from %s to %s", what, unit.Format(a.Value), unit.Format(b.Value))
	if t.direction(a, b) == 0 {
		return text + fmt.Sprintf(", within the runs' noise of %s.", unit.Format(t.noise(a, b)))
	}
	if a.Value > 0 {
		text += fmt.Sprintf(" (%+.0f%%)", (b.Value/a.Value-1)*100)
	}
	return text + "."
}
