package main

import (
	"context"
	"errors"

	"github.com/alecthomas/kingpin/v2"
)

func runCommand(app *kingpin.Application) command {
	clause := app.Command("run", "Record this host while a load command runs, then name the bottleneck.")
	verdictFlags := addVerdictFlags(clause)
	baseline := clause.Flag("baseline", "How long to record before the load starts.").Default("2s").Duration()
	coolDown := clause.Flag("cool-down", "How long to record after the load ends.").Default("4s").Duration()
	flags := addRecordFlags(clause)
	argv := clause.Arg("command", "The load command and its arguments, after --.").Strings()
	return command{clause, func(ctx context.Context, out console) error {
		if len(*argv) == 0 {
			return errors.New("no load command: write it after --, as in `pinchpoint run -- wrk -d30s http://127.0.0.1/`")
		}
		if *baseline < 0 || *coolDown < 0 {
			return errors.New("--baseline and --cool-down cannot be negative")
		}
		flags.plan.Command, flags.plan.Baseline, flags.plan.CoolDown = *argv, *baseline, *coolDown
		return flags.recordAndJudge(ctx, out, verdictFlags)
	}}
}
