package main

import (
	"testing"
	"time"
)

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
