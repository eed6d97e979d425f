package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/grafana/grafana-foundation-sdk/go/cog/plugins"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/prometheus/prometheus/promql/parser"
)

type panelJSON struct {
	ID                       int
	Type, Title, Description string
	GridPos                  struct{ X, Y, W, H int }
	Datasource               struct{ UID string }
	Targets                  []struct{ Expr, RefID string }
	FieldConfig              struct{ Defaults struct{ Unit string } }
}

func mustGenerate(t *testing.T) map[string][]byte {
	t.Helper()
	generated, err := files()
	if err != nil {
		t.Fatal(err)
	}
	return generated
}

func panelsOf(t *testing.T, content []byte) []panelJSON {
	t.Helper()
	var page struct{ Panels []panelJSON }
	if err := json.Unmarshal(content, &page); err != nil {
		t.Fatal(err)
	}
	return slices.DeleteFunc(page.Panels, func(p panelJSON) bool { return p.Type == "row" })
}

func TestCommittedFilesAreCurrent(t *testing.T) {
	for name, want := range mustGenerate(t) {
		if got, err := os.ReadFile(filepath.Join("..", name)); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s is not current (%v): run `make generate`", name, err)
		}
	}
}

func TestDashboardsFitGrafanasSchema(t *testing.T) {
	plugins.RegisterDefaultPlugins()
	for name, content := range mustGenerate(t) {
		var page dashboard.Dashboard
		// On success the SDK returns an empty list of errors that is not nil.
		if err := page.UnmarshalJSONStrict(content); err != nil && err.Error() != "" {
			t.Errorf("%s: %v", name, err)
		}
		if err := page.Validate(); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// The schema accepts all of these mistakes.
func TestPanelsAreWellFormed(t *testing.T) {
	promql := parser.NewParser(parser.Options{})
	for name, content := range mustGenerate(t) {
		panels := panelsOf(t, content)
		for i, p := range panels {
			at := p.GridPos
			if !slices.Contains([]string{"timeseries", "state-timeline", "table"}, p.Type) ||
				!slices.Contains([]string{"s", "percentunit", "cps", "bytes", "short", "suffix: cores"}, p.FieldConfig.Defaults.Unit) ||
				p.Description == "" || p.Datasource.UID != "${datasource}" || len(p.Targets) == 0 || at.W < 1 || at.X+at.W > fullWidth {
				t.Errorf("%s: %q is malformed", name, p.Title)
			}
			for _, earlier := range panels[:i] {
				other := earlier.GridPos
				if earlier.ID == p.ID || at.X < other.X+other.W && other.X < at.X+at.W && at.Y < other.Y+other.H && other.Y < at.Y+at.H {
					t.Errorf("%s: %q collides with %q", name, p.Title, earlier.Title)
				}
			}
			for _, target := range p.Targets {
				_, err := promql.ParseExpr(strings.ReplaceAll(target.Expr, "$__rate_interval", "1m"))
				if err != nil || !strings.Contains(target.Expr, `instance=~"$instance"`) || strings.Contains(target.Expr, "21h36m17s") {
					t.Errorf("%s: query %s of %q is wrong: %v", name, target.RefID, p.Title, err)
				}
			}
		}
	}
}

func TestLoadTestBeginsWithAttemptsQueuesAndPoolsSideBySide(t *testing.T) {
	panels := panelsOf(t, mustGenerate(t)["pinchpoint-load-test.json"])
	for i, title := range []string{"Connection attempts", "Queues", "Pool slots"} {
		if p := panels[i]; p.Title != title || p.GridPos.Y != panels[0].GridPos.Y {
			t.Errorf("panel %d is %q at %+v, want %q in the first line", i, p.Title, p.GridPos, title)
		}
	}
}
