// Pinchpoint exports the queue and the limit at every stage of a request's
// path, and names the stage that gave out.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/common/promslog"
	promslogflag "github.com/prometheus/common/promslog/flag"
	"github.com/prometheus/common/version"
)

const program = "pinchpoint"

// console is what a command may write to.
type console struct {
	stdout, stderr io.Writer
	logger         *slog.Logger
}

// command is a subcommand, with its flags registered.
type command struct {
	clause *kingpin.CmdClause
	run    func(context.Context, console) error
}

func main() {
	os.Exit(execute(os.Args[1:], os.Stdout, os.Stderr))
}

func execute(args []string, stdout, stderr io.Writer) int {
	app := kingpin.New(program, "Exports the queue and the limit at every stage of a request's path, and names the stage that gave out.")
	app.Version(version.Print(program)).UsageWriter(stdout).ErrorWriter(stderr)
	app.HelpFlag.Short('h')
	logConfig := &promslog.Config{Writer: stderr}
	promslogflag.AddFlags(app, logConfig)

	commands := append(liveCommands(app), rulesCommand(app))

	chosen, err := app.Parse(args)
	if err != nil {
		err = fmt.Errorf("%w (see %s --help)", err, program)
	}
	for _, c := range commands {
		if err == nil && c.clause.FullCommand() == chosen {
			err = c.run(context.Background(), console{stdout: stdout, stderr: stderr, logger: promslog.New(logConfig)})
		}
	}
	if err == nil {
		return 0
	}
	_, _ = fmt.Fprintf(stderr, "%s: %v\n", program, err)
	if exit, ok := errors.AsType[*exitError](err); ok {
		return exit.code
	}
	return exitOwnError
}
