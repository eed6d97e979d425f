// Generate writes the files that are made from the catalog, beneath the project's root.
package main

import (
	"bytes"
	_ "embed"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"text/template"

	"github.com/pinchpoint/pinchpoint/internal/catalog"
)

const notice = "# Generated from internal/catalog by `make generate`. Do not edit.\n"

const prometheusRuleHead = `apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: pinchpoint
spec:
`

//go:embed findings.md.tmpl
var findingsPage string

//go:embed signals.md.tmpl
var signalsPage string

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: generate ROOT")
	}
	generated, err := files()
	if err != nil {
		log.Fatal(err)
	}
	for name, content := range generated {
		if err := os.WriteFile(filepath.Join(os.Args[1], name), []byte(content), 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

func files() (map[string]string, error) {
	cat, err := catalog.New(catalog.Options{})
	if err != nil {
		return nil, err
	}
	var rules bytes.Buffer
	if err := cat.WriteRules(&rules, catalog.DefaultTiming()); err != nil {
		return nil, err
	}
	var nested strings.Builder
	for line := range strings.Lines(rules.String()) {
		nested.WriteString("  " + line)
	}
	generated := map[string]string{
		"deploy/prometheus/pinchpoint.rules.yml": notice + rules.String(),
		"deploy/kubernetes/prometheusrule.yaml":  notice + prometheusRuleHead + nested.String(),
	}
	for name, source := range map[string]string{"docs/findings.md": findingsPage, "docs/signals.md": signalsPage} {
		page, err := template.New(name).Parse(source)
		if err != nil {
			return nil, err
		}
		var out strings.Builder
		if err := page.Execute(&out, cat); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		generated[name] = out.String()
	}
	return generated, nil
}
