package main

import (
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestRunAndDiagnoseScripts(t *testing.T) {
	recording, err := filepath.Abs("../../internal/recording/testdata/v1.om.gz")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata/diagnose",
		Setup: func(env *testscript.Env) error {
			env.Setenv("RECORDING", recording)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// `exits CODE ARG...` runs pinchpoint. The built-in exec tells only zero from the rest.
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				if code := strconv.Itoa(execute(args[1:], ts.Stdout(), ts.Stderr())); code != args[0] {
					ts.Fatalf("exit code %s, want %s", code, args[0])
				}
			},
		},
	})
}

func TestParseInstant(t *testing.T) {
	now := time.Date(2026, 1, 31, 14, 0, 0, 0, time.UTC)
	for text, ago := range map[string]time.Duration{
		"now": 0, "-15m": 15 * time.Minute, "now-1h30m": 90 * time.Minute, "2d": 48 * time.Hour,
		"2026-01-31T14:00:00+01:00": time.Hour, "2026-01-31t13:59:59.5z": time.Second / 2,
	} {
		if got, err := parseInstant(text+" ", now); err != nil || now.Sub(got) != ago {
			t.Errorf("%q gives %v, %v; want %v ago", text, got, err, ago)
		}
	}
}
