package verdict

import (
	"github.com/pinchpoint/pinchpoint/internal/analysis/capacity"
	"github.com/pinchpoint/pinchpoint/internal/analysis/runseries"
	"github.com/pinchpoint/pinchpoint/internal/analysis/timed"
	"github.com/pinchpoint/pinchpoint/internal/analysis/traffic"
	"github.com/pinchpoint/pinchpoint/internal/catalog"
)

// The verdicts that are not findings.
const (
	// None means that there was load and nothing queued.
	None = "none"
	// Inconclusive means that there was no load, or that something queued and nothing shows why.
	Inconclusive = "inconclusive"
)

// Role is a finding's part in the verdict.
type Role string

// The roles.
const (
	Cause   Role = "cause"
	Symptom Role = "symptom"
)

// Result is all that a run shows. Its JSON form is a public interface.
type Result struct {
	// Verdict is the cause that held longest, or has the id None or Inconclusive.
	Verdict Finding `json:"verdict"`
	// Findings has the verdict first, then the other causes, then the symptoms.
	Findings []Finding `json:"findings"`
	RuledOut []Remark  `json:"ruled_out"`
	NotSeen  []Remark  `json:"not_seen"`
	// Traffic is nil when no source counts requests.
	Traffic *traffic.Traffic `json:"traffic,omitempty"`
	timed.Budget
	// Recovery is nil when the run has no baseline or no cool-down.
	Recovery *Recovery      `json:"recovery,omitempty"`
	Span     runseries.Span `json:"span"`
	*capacity.Outlook
	// Hosts are those whose listeners were seen.
	Hosts []string `json:"hosts"`
}

// Finding is a catalog finding that held for one subject.
type Finding struct {
	ID      string        `json:"id"`
	Title   string        `json:"title"`
	Subject string        `json:"subject"`
	Role    Role          `json:"role,omitempty"`
	Layer   catalog.Layer `json:"layer,omitempty"`
	Host    string        `json:"host,omitempty"`
	// ExplainedBy is set for a symptom whose cause was seen.
	ExplainedBy *Reference `json:"explained_by,omitempty"`
	// Periods are when it held, oldest first.
	Periods     []runseries.Period `json:"periods,omitempty"`
	HeldSeconds float64            `json:"held_seconds,omitempty"`
	Evidence    []string           `json:"evidence"`
	// Measures are the numbers in the evidence, in base units.
	Measures map[string]float64 `json:"measures,omitempty"`
	Do       string             `json:"do,omitempty"`
	Dont     string             `json:"dont,omitempty"`
}

// Reference names another finding.
type Reference struct {
	ID      string `json:"id"`
	Subject string `json:"subject"`
}

// Remark says of a finding that it was clear, or could not be judged.
type Remark struct {
	// ID is empty for a reading that several findings depend on.
	ID    string        `json:"id,omitempty"`
	Layer catalog.Layer `json:"layer,omitempty"`
	Text  string        `json:"text"`

	// source is the collector or reading that failed for a service under test, if one did.
	source string
}

// Recovery says whether the system was back at its baseline after the cool-down.
type Recovery struct {
	Recovered bool        `json:"recovered"`
	Lingering []Lingering `json:"lingering"`
}

// Lingering is a level that stayed up.
type Lingering struct {
	What   string  `json:"what"`
	Before float64 `json:"before"`
	After  float64 `json:"after"`
}
