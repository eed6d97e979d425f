//go:build !linux

package main

import "github.com/alecthomas/kingpin/v2"

// liveCommands is empty, since reading a host takes Linux's /proc.
func liveCommands(*kingpin.Application) []command { return nil }
