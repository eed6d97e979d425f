package main

import (
	"context"
	"fmt"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"github.com/pinchpoint/pinchpoint/internal/catalog"
)

func rulesCommand(app *kingpin.Application) command {
	clause := app.Command("rules", "Print the Prometheus rule file.")
	thresholds := thresholdFlag(clause)
	timing := catalog.DefaultTiming()
	clause.Flag("window", "Rate window. It must span at least four scrapes.").Default(timing.Window.String()).DurationVar(&timing.Window)
	clause.Flag("for", "How long a finding holds before its alert fires. Early warnings wait five times as long.").Default(timing.For.String()).DurationVar(&timing.For)
	return command{clause, func(_ context.Context, out console) error {
		if timing.Window < time.Second || timing.For < 0 {
			return fmt.Errorf("--window is %v and --for is %v: give a window of 1s or more, and a --for that is not negative", timing.Window, timing.For)
		}
		cat, err := catalog.New(catalog.Options{Thresholds: *thresholds})
		if err != nil {
			return err
		}
		return cat.WriteRules(out.stdout, timing)
	}}
}

func thresholdFlag(clause *kingpin.CmdClause) *map[string]string {
	return clause.Flag("threshold", "Override a threshold, as in slow_hold_seconds=250ms. Repeatable.").PlaceHolder("NAME=VALUE").StringMap()
}
