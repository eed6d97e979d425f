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
