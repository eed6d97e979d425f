// Package verdict evaluates the catalog over a run and names the stage that gave out.
package verdict

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pinchpoint/pinchpoint/internal/analysis/capacity"
	"github.com/pinchpoint/pinchpoint/internal/analysis/runseries"
	"github.com/pinchpoint/pinchpoint/internal/analysis/timed"
	"github.com/pinchpoint/pinchpoint/internal/analysis/traffic"
	"github.com/pinchpoint/pinchpoint/internal/catalog"
)

// evaluator judges one run.
type evaluator struct{ *runseries.Run }

// Analyze judges a run, and sizes its pools for targetRate unless that is 0.
func Analyze(ctx context.Context, run *runseries.Run, targetRate float64) (*Result, error) {
	e, span := &evaluator{run}, run.Span
	exprs := append(run.Catalog.RuleInputs(), catalog.Load, catalog.Blind, catalog.TargetsDown, catalog.UnjudgedQueues, catalog.ServiceProcesses)
	for _, finding := range e.Catalog.Findings {
		exprs = append(exprs, finding.Condition, finding.Inputs, finding.Conclusive)
	}
	if err := e.Fetch(ctx, exprs...); err != nil {
		return nil, err
	}
	episodes := e.episodes()
	explain(episodes, e.System, int(span.Window()/e.Grid.Step))
	rank(episodes, e.System)

	result := &Result{Span: span, Hosts: e.System.Hosts(), Findings: []Finding{}, RuledOut: []Remark{}, NotSeen: []Remark{}}
	for _, ep := range episodes {
		if err := e.fetchMeasures(ctx, ep.Finding, append(slices.Clip(ep.Evidence), ep.Do)...); err != nil {
			return nil, err
		}
		result.Findings = append(result.Findings, e.describe(ep))
	}
	if err := e.accountForTheRest(ctx, result); err != nil {
		return nil, err
	}
	times, err := timed.Read(ctx, run)
	if err != nil {
		return nil, err
	}
	result.Budget = times.Budget()
	if result.Traffic, err = traffic.Measure(ctx, run, times); err != nil {
		return nil, err
	}
	if result.Recovery, err = e.recovery(ctx); err != nil {
		return nil, err
	}
	if result.Outlook, err = capacity.Analyze(ctx, run, result.Traffic, targetRate); err != nil {
		return nil, err
	}
	result.Verdict = e.decide(result, episodes)
	return result, nil
}

// fetchMeasures evaluates the measures that some texts quote.
func (e *evaluator) fetchMeasures(ctx context.Context, finding catalog.Finding, texts ...string) error {
	all := strings.Join(texts, "")
	var exprs []string
	for _, measure := range finding.Measures {
		if strings.Contains(all, "{"+measure.Name+"}") || strings.Contains(all, "{"+measure.Name+".") {
			exprs = append(exprs, measure.Expr)
		}
	}
	return e.Fetch(ctx, exprs...)
}

// coverage is the share of the load's steps at which expr has any series.
func (e *evaluator) coverage(expr string) float64 {
	covered := map[int]bool{}
	for _, series := range e.Series(expr) {
		for _, step := range e.Present(series) {
			covered[step] = true
		}
	}
	return float64(len(covered)) / float64(max(1, e.End-e.First))
}

func (e *evaluator) known(finding catalog.Finding) bool { return e.coverage(finding.Inputs) >= 0.5 }

func (e *evaluator) tooShort() bool {
	return time.Duration(e.End-e.First)*e.Grid.Step < minSamples*e.Span.Interval
}

// accountForTheRest sorts the findings that did not hold into clear and unknown.
func (e *evaluator) accountForTheRest(ctx context.Context, result *Result) error {
	blindSpots := e.blindSpots()
	for _, finding := range e.Catalog.Findings {
		failed := slices.IndexFunc(blindSpots, func(r Remark) bool { return r.source != "" && r.source == finding.Source })
		switch {
		case slices.ContainsFunc(result.Findings, func(f Finding) bool { return f.ID == finding.ID }):
		case e.tooShort(): // it shows neither that a finding is clear, nor that a flag is missing
		case failed >= 0:
			result.NotSeen = append(result.NotSeen, Remark{ID: finding.ID, Layer: finding.Layer, Text: blindSpots[failed].Text})
		case !e.known(finding):
			// With no service to read, advice on privileges and flags would only mislead.
			if finding.Unseen != "" && (len(e.System.Hosts()) > 0 || len(e.Series(catalog.ServiceProcesses)) > 0) {
				result.NotSeen = append(result.NotSeen, Remark{ID: finding.ID, Layer: finding.Layer, Text: finding.Unseen})
			}
		case finding.RuledOut != "":
			if err := e.fetchMeasures(ctx, finding, finding.RuledOut); err != nil {
				return err
			}
			if text, ok := e.ruledOut(finding); ok {
				result.RuledOut = append(result.RuledOut, Remark{ID: finding.ID, Layer: finding.Layer, Text: text})
			}
		}
	}
	result.NotSeen = append(result.NotSeen, blindSpots...)
	return nil
}

// decide gives the verdict. Episodes are ranked, and in step with the result's findings.
func (e *evaluator) decide(result *Result, episodes []*episode) Finding {
	// Trouble that was there before the load, in a service that the load never reaches, is only reported.
	relevant := func(ep *episode) bool { return !ep.preexisting || !e.System.OffPath(ep.node) }
	if i := slices.IndexFunc(episodes, func(ep *episode) bool { return ep.isCause() && relevant(ep) }); i >= 0 {
		return result.Findings[i]
	}
	if i := slices.IndexFunc(episodes, func(ep *episode) bool { return ep.explainedBy == nil && relevant(ep) }); i >= 0 {
		queue := result.Findings[i]
		verdict := inconclusive(fmt.Sprintf("%s on %s, and nothing that was seen tells why", queue.Title, queue.Subject), queue.Evidence...)
		verdict.Subject, verdict.Do = queue.Subject, e.nextStep(episodes[i], result.NotSeen)
		return verdict
	}
	switch {
	case e.tooShort():
		load := e.Span.Load()
		return inconclusive("the load was too short to judge", fmt.Sprintf("It ended after %v, and must last for %v or more.",
			load.End.Sub(load.Start).Round(time.Millisecond), 2*catalog.SamplesPerWindow*e.Span.Interval))
	case e.coverage(catalog.Listeners) < 0.5:
		return inconclusive("no listening socket was seen", "Without the servers' sockets, a queue could not have been noticed.")
	case e.coverage(catalog.Load) == 0 && (result.Traffic == nil || result.Traffic.Steps == nil):
		return inconclusive("no load was seen", "No watched service got connections or requests. Check that the load reaches this host and network namespace.")
	case result.Traffic != nil && 2*result.Traffic.Failed > result.Traffic.Requests:
		verdict := inconclusive("most requests failed, and nothing queued", "A request that fails at once puts no load on the stages behind it.")
		verdict.Do = "find the error in the server's log, and check that its upstreams are running; if it sheds load, add --scrape=URL."
		return verdict
	}
	return Finding{ID: None, Title: "there was load, and nothing queued", Evidence: []string{}}
}

func inconclusive(title string, evidence ...string) Finding {
	return Finding{ID: Inconclusive, Title: title, Evidence: evidence}
}

// nextStep names the missing signals that could explain a queue.
func (e *evaluator) nextStep(queue *episode, notSeen []Remark) string {
	var missing []Remark
	for _, remark := range notSeen {
		finding, ok := e.Catalog.Finding(remark.ID)
		if ok && slices.Contains(slices.Concat(finding.Overrides, finding.Explains), queue.ID) {
			missing = append(missing, remark)
		}
	}
	if len(missing) == 0 {
		return queue.GeneralAdvice()
	}
	return "run again with " + strings.Join(Texts(missing), "; ") + "."
}

// Texts returns the remarks' texts, each once.
func Texts(remarks []Remark) []string {
	var texts []string
	for _, remark := range remarks {
		if !slices.Contains(texts, remark.Text) {
			texts = append(texts, remark.Text)
		}
	}
	return texts
}
