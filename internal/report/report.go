// Package report writes a run as one HTML file that opens offline.
package report

import (
	"context"
	"embed"
	"fmt"
	"html/template"
	"io"
	"strings"
	"time"

	"github.com/pinchpoint/pinchpoint/internal/catalog"
	"github.com/pinchpoint/pinchpoint/internal/query"
	"github.com/pinchpoint/pinchpoint/internal/verdict"
)

//go:embed assets
var assets embed.FS

type page struct {
	*verdict.Result
	Stages   []stage
	Sections []section
	Data     chartData
}

// Write writes the verdict, the request's path and the dashboards' panels.
func Write(ctx context.Context, w io.Writer, querier query.Querier, cat *catalog.Catalog, result *verdict.Result) error {
	sections, data, err := chartsOf(ctx, querier, cat, result)
	if err != nil {
		return err
	}
	return render(w, "run.html.tmpl", page{Result: result, Stages: stagesOf(result), Sections: sections, Data: data})
}

func render(w io.Writer, name string, content any) error {
	pages, err := template.New("").Funcs(template.FuncMap{
		"style":  asset[template.CSS],
		"script": asset[template.JS],
		"texts":  verdict.Texts,
		"join":   strings.Join,
		"clock":  func(from, to time.Time) string { return verdict.Clock(to.Sub(from)) },
	}).ParseFS(assets, "assets/*.tmpl")
	if err == nil {
		err = pages.ExecuteTemplate(w, name, content)
	}
	if err != nil {
		return fmt.Errorf("writing the report: %w", err)
	}
	return nil
}

// asset marks an embedded file as trusted code. Nothing else goes into a page unescaped.
func asset[T template.CSS | template.JS](name string) (T, error) {
	content, err := assets.ReadFile("assets/" + name)
	return T(content), err
}
