//go:build !linux

package main

import (
	"context"
	"errors"

	"github.com/alecthomas/kingpin/v2"
)

func liveDiagnosis(clause *kingpin.CmdClause, _ *verdictFlags) func(context.Context, console) error {
	clause.Flag("duration", "Record this host. Only on Linux.").Hidden().Duration()
	return func(context.Context, console) error {
		return errors.New("only Linux can be recorded: run this on the server with --record=FILE, and diagnose the file here")
	}
}
