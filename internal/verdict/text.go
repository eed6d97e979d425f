package verdict

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/pinchpoint/pinchpoint/internal/catalog"
	"github.com/pinchpoint/pinchpoint/internal/termtext"
)

const (
	lineWidth  = 100
	labelWidth = len("Afterwards: ")

	bold, red, green, yellow = "1", "1;31", "1;32", "1;33"
)

type printer struct {
	strings.Builder
	colour bool
}

// WriteText writes the result for a terminal or a log.
func WriteText(w io.Writer, r *Result, colour bool) error {
	p := &printer{colour: colour}
	label, style := "Bottleneck", red
	switch r.Verdict.ID {
	case None:
		label, style = "No bottleneck", green
	case Inconclusive:
		label, style = "Inconclusive", yellow
	}
	p.finding(label, style, r.Headline(r.Verdict), r.Verdict)

	var symptoms []string
	for i, finding := range r.Findings {
		switch {
		case finding.Role == Symptom:
			symptoms = append(symptoms, r.Name(finding))
		case i > 0 || r.Verdict.Role != Cause:
			p.finding("Also", yellow, r.Headline(finding), finding)
		}
	}
	p.list("Symptoms", ";", symptoms)
	p.list("Traffic", ",", r.Traffic.Phrases())
	p.list("Afterwards", ";", r.Recovery.Phrases())
	p.list("Ruled out", ",", Texts(r.RuledOut))
	p.list("Not seen", ";", Texts(r.NotSeen))
	_, err := io.WriteString(w, p.String())
	return err
}

func (p *printer) styled(style, text string) string {
	if !p.colour {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}

func (p *printer) finding(label, style, headline string, f Finding) {
	p.WriteString(p.styled(style, label+": "+termtext.Safe(headline)) + "\n")
	for _, sentence := range f.Evidence {
		p.wrap("  ", 2, strings.Fields(sentence))
	}
	for _, advice := range [][2]string{{"Do:     ", f.Do}, {"Don't:  ", f.Dont}} {
		if advice[1] != "" {
			p.wrap("  "+p.styled(bold, advice[0]), 2+len(advice[0]), strings.Fields(advice[1]))
		}
	}
}

func (p *printer) list(label, separator string, items []string) {
	if len(items) == 0 {
		return
	}
	items = slices.Clone(items)
	for i := range len(items) - 1 {
		items[i] += separator
	}
	p.wrap(p.styled(bold, fmt.Sprintf("%-*s", labelWidth, label+":")), labelWidth, items)
}

// wrap writes pieces after a prefix that is indent columns wide, and breaks lines only between them.
func (p *printer) wrap(prefix string, indent int, pieces []string) {
	p.WriteString(prefix)
	column := indent
	for i, piece := range pieces {
		width := utf8.RuneCountInString(piece)
		if i > 0 && column+1+width > lineWidth {
			p.WriteString("\n" + strings.Repeat(" ", indent))
			column = indent
		} else if i > 0 {
			p.WriteByte(' ')
			column++
		}
		p.WriteString(termtext.Safe(piece))
		column += width
	}
	p.WriteByte('\n')
}

// Name is a finding's title and subject, with its host if the run has several.
func (r *Result) Name(f Finding) string {
	if f.Role == "" || f.Subject == loadService {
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

// Phrases describes the traffic. A nil Traffic has none.
func (t *Traffic) Phrases() []string {
	if t == nil {
		return nil
	}
	phrases := []string{fmt.Sprintf("%s (%s)", catalog.PerSecond.Format(t.RequestsPerSecond), t.Source)}
	names := []string{"p50", "p95", "p99"}
	for i, seconds := range []*float64{t.P50Seconds, t.P95Seconds, t.P99Seconds} {
		if seconds != nil {
			phrases = append(phrases, names[i]+" "+catalog.Seconds.Format(*seconds))
		}
	}
	if t.ErrorRatio != nil {
		phrases = append(phrases, fmt.Sprintf("%.3g%% errors", *t.ErrorRatio*100))
	}
	return phrases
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
