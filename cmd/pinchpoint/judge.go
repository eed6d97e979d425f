package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/alecthomas/kingpin/v2"
	"golang.org/x/term"

	"github.com/pinchpoint/pinchpoint/internal/catalog"
	"github.com/pinchpoint/pinchpoint/internal/gate"
	"github.com/pinchpoint/pinchpoint/internal/query"
	"github.com/pinchpoint/pinchpoint/internal/recording"
	"github.com/pinchpoint/pinchpoint/internal/report"
	"github.com/pinchpoint/pinchpoint/internal/verdict"
)

// verdictFlags say how `run` and `diagnose` reach a verdict, and what they do with it.
type verdictFlags struct {
	output, report, selector string
	rules                    []string
	thresholds               *map[string]string
	gates                    gate.Limits
}

func addVerdictFlags(clause *kingpin.CmdClause) *verdictFlags {
	f := &verdictFlags{}
	clause.Flag("output", "Form of the verdict: text or json.").Default("text").EnumVar(&f.output, "text", "json")
	clause.Flag("report", "Also write the verdict and its charts to this HTML file.").PlaceHolder("PATH").StringVar(&f.report)
	clause.Flag("rules", "Prometheus recording rules that map an application's metrics onto the signals. Repeatable.").PlaceHolder("FILE").StringsVar(&f.rules)
	f.thresholds = thresholdFlag(clause)
	clause.Flag("selector", `Judge only the series that match, as in env="staging".`).PlaceHolder("MATCHERS").StringVar(&f.selector)
	clause.Flag("fail-on.p99", "Exit with 1 if the 99th percentile of request time is above this, or unknown.").PlaceHolder("DURATION").SetValue(parsedBy(f.gates.SetP99))
	clause.Flag("fail-on.error-rate", "Exit with 1 if the share of 5xx responses is above this (0.01 or 1%), or unknown.").PlaceHolder("RATIO").SetValue(parsedBy(f.gates.SetErrorRatio))
	clause.Flag("fail-on.finding", "Exit with 1 if there is any finding, or the run is inconclusive.").BoolVar(&f.gates.NoFinding)
	return f
}

// parsedBy is a flag value that a function parses and keeps.
type parsedBy func(string) error

func (p parsedBy) Set(text string) error { return p(text) }
func (parsedBy) String() string          { return "" }

// judge gives a verdict as the flags ask.
type judge struct {
	*verdictFlags
	catalog *catalog.Catalog
	out     console
}

// newJudge checks all that can be checked before there is data. The two paths
// are the recordings to read and to write, if any.
func (f *verdictFlags) newJudge(out console, readPath, recordPath string) (*judge, error) {
	options := catalog.Options{Thresholds: *f.thresholds, Selector: f.selector}
	for _, path := range f.rules {
		content, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("--rules: %w", err)
		}
		options.Rules = append(options.Rules, content)
	}
	cat, err := catalog.New(options)
	if err != nil {
		return nil, err
	}
	err = checkOutputs(append([]string{readPath}, f.rules...), outputFile{"--record", recordPath}, outputFile{"--report", f.report})
	return &judge{verdictFlags: f, catalog: cat, out: out}, err
}

func (j *judge) judgeRecording(ctx context.Context, r *recording.Recording) error {
	if !r.Complete {
		j.out.logger.Warn("The recording was cut short; judging what there is", "length", r.End.Sub(r.Start).Round(time.Second))
	}
	return j.judge(ctx, query.NewEngine(r, r.Interval), spanOf(r))
}

func spanOf(r *recording.Recording) verdict.Span {
	return verdict.Span{Start: r.Start, End: r.End, LoadStart: r.LoadStart, LoadEnd: r.LoadEnd, Interval: r.Interval}
}

// judge prints the verdict, writes the report and applies the gates.
func (j *judge) judge(ctx context.Context, querier query.Querier, span verdict.Span) error {
	result, err := verdict.Analyze(ctx, querier, j.catalog, span)
	if err != nil {
		return err
	}
	// The report is still of use when nobody is left to read standard output.
	if err := errors.Join(j.print(result), j.writeReport(ctx, querier, result)); err != nil {
		return err
	}
	if err := j.gates.Check(result); err != nil {
		return &exitError{exitFailedCheck, err}
	}
	return nil
}

func (j *judge) print(result *verdict.Result) error {
	if j.output == "json" {
		encoder := json.NewEncoder(j.out.stdout)
		encoder.SetIndent("", "  ")
		return encoder.Encode(result)
	}
	return verdict.WriteText(j.out.stdout, result, isTerminal(j.out.stdout) && os.Getenv("NO_COLOR") == "")
}

func (j *judge) writeReport(ctx context.Context, querier query.Querier, result *verdict.Result) error {
	if j.report == "" {
		return nil
	}
	var page bytes.Buffer // so that a failed query leaves an earlier report alone
	err := report.Write(ctx, &page, querier, j.catalog, result)
	if err == nil {
		err = os.WriteFile(j.report, page.Bytes(), 0o666)
	}
	if err != nil {
		return fmt.Errorf("--report: %w", err)
	}
	return nil
}

// isTerminal says whether w understands escape sequences.
func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}
