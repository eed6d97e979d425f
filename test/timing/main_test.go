//go:build integration

// Package timing checks the exporter's request times against what real clients measure. It needs root.
package timing

import (
	"fmt"
	"os"
	"testing"

	"github.com/pinchpoint/pinchpoint/test/testbed"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == goServerCommand {
		fmt.Fprintln(os.Stderr, serveGo(os.Args[2], os.Args[3], os.Args[4:]))
		os.Exit(1)
	}
	os.Exit(testbed.Main(m))
}
