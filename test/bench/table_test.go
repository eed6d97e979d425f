//go:build bench

package bench

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// table is a Markdown table whose rows gather in a file.
type table struct {
	file    string
	columns []string
}

func peersTable() table {
	return table{"peers", []string{"Work", "Pinchpoint", "Peer", "Ratio", "Must reach", "Aim for"}}
}

func scaleTable() table {
	return table{"scale", []string{"Work", "Usual", "Ten times"}}
}

func (tb table) path() string { return filepath.Join(os.Getenv(tablesVariable), tb.file) }

func (tb table) add(t *testing.T, cells ...string) {
	t.Helper()
	must(t, os.WriteFile(tb.path(), []byte(tb.rows()+markdownRow(cells)), 0o644))
}

func (tb table) rows() string {
	rows, _ := os.ReadFile(tb.path()) // there is no file before the first
	return string(rows)
}

// markdown is empty for a table with no rows.
func (tb table) markdown() string {
	if tb.rows() == "" {
		return ""
	}
	return "\n" + markdownRow(tb.columns) + strings.Repeat("| --- ", len(tb.columns)) + "|\n" + tb.rows()
}

func markdownRow(cells []string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

// comparison is a row of the table of peers. Its ratio and targets are how many times better we are.
type comparison struct {
	work, ours, peer string
	ratio, must, aim float64
}

func (c comparison) report(t *testing.T) {
	t.Helper()
	target := func(times float64) string { return judged(fmt.Sprintf("%gx", times), c.ratio >= times) }
	peersTable().add(t, c.work, c.ours, c.peer, figure(c.ratio)+"x", target(c.must), target(c.aim))
}

func judged(target string, met bool) string {
	if met {
		return target + ": met"
	}
	return target + ": **missed**"
}

// figure has two significant digits, or all those before the point.
func figure(value float64) string {
	decimals := 0
	if value != 0 {
		decimals = max(0, 1-int(math.Floor(math.Log10(math.Abs(value)))))
	}
	return strconv.FormatFloat(value, 'f', decimals, 64)
}

func grouped(count int) string { return message.NewPrinter(language.English).Sprint(count) }

func duration(d time.Duration) string {
	if d >= time.Second {
		return figure(d.Seconds()) + " s"
	}
	return figure(d.Seconds()*1000) + " ms"
}

const mebibyte = 1 << 20

func memory(bytes uint64) string { return figure(float64(bytes)/mebibyte) + " MiB" }

func percent(share float64) string { return figure(100*share) + "%" }

func millions(count float64) string { return figure(count/1e6) + " M" }
