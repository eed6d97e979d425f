package catalog

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

func mustNew(t *testing.T, opts Options) *Catalog {
	t.Helper()
	c, err := New(opts)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestEveryExpressionExpandsToRawMetrics(t *testing.T) {
	c := mustNew(t, Options{Selector: `env="test"`})
	exprs := c.Expressions()
	for _, alert := range c.Alerts() {
		exprs = append(exprs, alert.Expr)
	}
	for _, expr := range exprs {
		expanded, err := c.Expand(expr, time.Minute)
		if err != nil {
			t.Error(err)
			continue
		}
		tree, err := c.parser.ParseExpr(expanded)
		if err != nil {
			t.Errorf("%s: %v", expr, err)
			continue
		}
		for _, selector := range selectorsOf(tree) {
			name := vectorOf(selector).Name
			if strings.Contains(name, ":") || !c.Selects(name) || !strings.Contains(selector.String(), `env="test"`) {
				t.Errorf("%s is left in %s", selector, expr)
			}
		}
	}
}

func TestSignalsReferOnlyToEarlierOnes(t *testing.T) {
	c := mustNew(t, Options{})
	wellNamed := regexp.MustCompile(`^[a-z]+:[a-z_]+:[a-z0-9]+$`)
	defined := map[string]bool{}
	for _, signal := range c.Signals {
		if !wellNamed.MatchString(signal.Name) || defined[signal.Name] {
			t.Errorf("%s is not a new level:metric:operation name", signal.Name)
		}
		tree, err := c.parser.ParseExpr(c.fill(signal.Expr, time.Minute))
		if err != nil {
			t.Fatalf("%s: %v", signal.Name, err)
		}
		for _, selector := range selectorsOf(tree) {
			if name := vectorOf(selector).Name; strings.Contains(name, ":") && !defined[name] {
				t.Errorf("%s refers to %s, which is not before it", signal.Name, name)
			}
		}
		defined[signal.Name] = true
	}
}

func TestFindingsAreComplete(t *testing.T) {
	c := mustNew(t, Options{})
	for _, f := range c.Findings {
		if slices.Contains([]string{f.Title, f.Subject, f.Condition, f.Inputs, f.Summary, f.Meaning, f.Confirm, f.Do, f.Dont, string(f.Layer), string(f.Severity)}, "") {
			t.Errorf("%s lacks a part", f.ID)
		}
		for _, id := range slices.Concat(f.Overrides, f.Explains, f.Floods) {
			if _, ok := c.Finding(id); !ok {
				t.Errorf("%s explains %s, which does not exist", f.ID, id)
			}
		}
		for _, placeholder := range Placeholders(strings.Join(f.Evidence, "") + f.Do + f.RuledOut) {
			name, _, _ := strings.Cut(placeholder, ".")
			if !slices.ContainsFunc(f.Measures, func(m Measure) bool { return m.Name == name }) {
				t.Errorf("%s quotes %s, which it does not measure", f.ID, name)
			}
		}
		for _, id := range f.Overrides {
			if other, _ := c.Finding(id); slices.Contains(other.Overrides, f.ID) {
				t.Errorf("%s and %s override each other", f.ID, id)
			}
		}
	}
}

func TestBadOptionsNameTheirCause(t *testing.T) {
	rules := func(text string) Options { return Options{Rules: []UserRules{{"mine.yml", []byte(text)}}} }
	for want, opts := range map[string]Options{
		"there are: queue_wait_seconds": {Thresholds: map[string]string{"slow": "1"}},
		"give a number":                 {Thresholds: map[string]string{"fd_headroom": "3s"}},
		"share from 0 to 1":             {Thresholds: map[string]string{"warning_ratio": "80"}},
		"write label matchers":          {Selector: "env=staging"},
		"mine.yml: no recording rules":  rules("record: a\nexpr: b\n"),
		"promtool check rules":          rules("groups: 3"),
		`rule "a": 1:`:                  rules("groups: [{name: g, rules: [{record: a, expr: 'sum('}]}]"),
		"needs an instant vector":       rules("groups: [{name: g, rules: [{record: a, expr: 'b[1m]'}]}]"),
	} {
		if _, err := New(opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestUserRulesMayReferToEachOtherAndThemselves(t *testing.T) {
	c := mustNew(t, Options{Rules: []UserRules{{Content: []byte("groups: [{name: g, rules: [{record: a, expr: b + raw}, {record: b, expr: a}]}]")}}})
	if expanded, err := c.Expand("rate(a[$window])", time.Minute); err != nil || !strings.Contains(expanded, "raw") || !c.Selects("raw") {
		t.Errorf("got %q, %v", expanded, err)
	}
}

func TestRender(t *testing.T) {
	labels := map[string]string{"a": "1", "odd": "{a}[x] || y"}
	for template, want := range map[string]string{
		"{a}[ and {b}].":       "1.",
		"{b} || {a}[ ({a})]":   "1 (1)",
		"{b}":                  "",
		"{odd} stays || other": "{a}[x] || y stays",
	} {
		if got := RenderLabels(template, labels); got != want {
			t.Errorf("%q gave %q, want %q", template, got, want)
		}
	}
}
