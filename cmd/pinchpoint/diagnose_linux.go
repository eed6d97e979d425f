package main

import (
	"context"
	"errors"

	"github.com/alecthomas/kingpin/v2"
)

// liveDiagnosis adds the form of `diagnose` that reads this host.
func liveDiagnosis(clause *kingpin.CmdClause, verdictFlags *verdictFlags) func(context.Context, console) error {
	duration := clause.Flag("duration", "Record this host for this long. Ctrl-C ends it early.").PlaceHolder("DURATION").Duration()
	flags := addRecordFlags(clause)
	return func(ctx context.Context, out console) error {
		if flags.plan.Duration = *duration; *duration <= 0 {
			return errors.New("recording this host needs a positive --duration, such as --duration=30s")
		}
		return flags.recordAndJudge(ctx, out, verdictFlags)
	}
}
