package main

import (
	_ "embed"
	"fmt"
	"strings"

	"github.com/prometheus/common/version"
)

// release is embedded rather than linked in, so that every way to build agrees
// on it. The Makefile names packages after the same file.
//
//go:embed VERSION
var release string

// publishVersion hands the release to the libraries that report it, and returns the text of --version.
func publishVersion() string {
	version.Version = strings.TrimSpace(release)
	return fmt.Sprintf("%s, version %s (revision %s, %s, %s/%s)",
		program, version.Version, version.GetRevision(), version.GoVersion, version.GoOS, version.GoArch)
}
