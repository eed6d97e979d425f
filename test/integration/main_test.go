//go:build integration

// Package integration runs the built exporter against real servers. It needs root.
package integration

import (
	"os"
	"testing"

	"github.com/pinchpoint/pinchpoint/test/testbed"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }
