package main

import "github.com/alecthomas/kingpin/v2"

// liveCommands are those that read this host.
func liveCommands(app *kingpin.Application) []command {
	return []command{
		serveCommand(app),
		runCommand(app),
		checkCommand(app),
	}
}
