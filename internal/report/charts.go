package report

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/pinchpoint/pinchpoint/internal/catalog"
	"github.com/pinchpoint/pinchpoint/internal/query"
	"github.com/pinchpoint/pinchpoint/internal/verdict"
)

const (
	// maxLines is the most lines of one query that a chart shows. The highest are kept.
	maxLines        = 8
	parallelQueries = 4
)

type section struct {
	Title  string
	Charts []*chart
}

// chartData is what report.js draws.
type chartData struct {
	Charts []*chart `json:"charts"`
	Bands  []band   `json:"bands"`
}

type chart struct {
	Index int    `json:"-"`
	Title string `json:"-"`
	Help  string `json:"-"`
	Wide  bool   `json:"-"`
	// Hidden counts the lines past maxLines.
	Hidden int `json:"-"`

	Unit catalog.Unit `json:"unit"`
	// XLabel names the horizontal axis. Without it, that is the time since the load began.
	XLabel string  `json:"xLabel,omitempty"`
	X      numbers `json:"x"`
	Lines  []line  `json:"lines"`
}

type line struct {
	Name       string  `json:"name"`
	Limit      bool    `json:"limit"`
	SecondAxis bool    `json:"secondAxis"`
	Values     numbers `json:"values"`
}

// band is when a cause held, in seconds since the load began.
type band struct {
	Start float64 `json:"start"`
	End   float64 `json:"end"`
}

// numbers are written short, with null for a gap.
type numbers []float64

func (n numbers) MarshalJSON() ([]byte, error) {
	out := []byte{'['}
	for i, value := range n {
		if i > 0 {
			out = append(out, ',')
		}
		if math.IsNaN(value) || math.IsInf(value, 0) {
			out = append(out, "null"...)
		} else {
			out = strconv.AppendFloat(out, value, 'g', 6, 64)
		}
	}
	return append(out, ']'), nil
}

// chartsOf draws each graph of the dashboards once, and leaves out those with no data.
func chartsOf(ctx context.Context, querier query.Querier, cat *catalog.Catalog, result *verdict.Result) ([]section, chartData, error) {
	d := drawer{querier: querier, catalog: cat, result: result}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelQueries)
	var sections []section
	drawn := map[string]bool{}
	for i, dashboard := range cat.Dashboards() {
		if dashboard.Fleet && len(result.Hosts) < 2 {
			continue
		}
		for _, row := range dashboard.Rows {
			s := section{Title: row.Title}
			if i > 0 {
				s.Title = dashboard.Title + ": " + strings.ToLower(row.Title)
			}
			for _, panel := range row.Panels {
				if drawn[panel.Title] || panel.Kind == catalog.Timeline || panel.Kind == catalog.Table {
					continue
				}
				drawn[panel.Title] = true
				c := &chart{Title: panel.Title, Help: panel.Help, Wide: panel.Kind == catalog.WideGraph, Unit: panel.Unit}
				s.Charts = append(s.Charts, c)
				group.Go(func() error { return d.draw(ctx, c, panel) })
			}
			sections = append(sections, s)
		}
	}
	if err := group.Wait(); err != nil {
		return nil, chartData{}, err
	}
	sections, data := indexed(sections)
	data.Bands = bandsOf(result)
	return sections, data, nil
}

// indexed drops what is empty, and numbers the charts that are left.
func indexed(sections []section) ([]section, chartData) {
	data := chartData{Charts: []*chart{}, Bands: []band{}}
	for i := range sections {
		sections[i].Charts = slices.DeleteFunc(sections[i].Charts, func(c *chart) bool { return len(c.Lines) == 0 })
		for _, c := range sections[i].Charts {
			c.Index = len(data.Charts)
			data.Charts = append(data.Charts, c)
		}
	}
	return slices.DeleteFunc(sections, func(s section) bool { return len(s.Charts) == 0 }), data
}

func bandsOf(result *verdict.Result) []band {
	bands := []band{}
	zero := result.Span.Load().Start
	for _, finding := range result.Findings {
		if finding.Role == verdict.Cause {
			for _, period := range finding.Periods {
				bands = append(bands, band{period.Start.Sub(zero).Seconds(), period.End.Sub(zero).Seconds()})
			}
		}
	}
	return bands
}

type drawer struct {
	querier query.Querier
	catalog *catalog.Catalog
	result  *verdict.Result
}

func (d drawer) draw(ctx context.Context, c *chart, panel catalog.Panel) error {
	span := d.result.Span
	grid := span.Range()
	for i := range grid.Len() {
		c.X = append(c.X, span.Sampled(i).Sub(span.Load().Start).Seconds())
	}
	for _, q := range panel.Queries {
		all, err := d.catalog.Query(ctx, d.querier, q.ForAllServices(), span.Window(), grid)
		if err != nil {
			return err
		}
		slices.SortStableFunc(all, func(a, b query.Series) int { return cmp.Compare(peak(b.Values), peak(a.Values)) })
		// Beside lines that show something, those that stay at zero only crowd the legend.
		if flat := slices.IndexFunc(all, func(s query.Series) bool { return peak(s.Values) == 0 }); flat >= 0 && len(all) > 2 {
			all = all[:max(flat, 1)]
		}
		c.Hidden += max(0, len(all)-maxLines)
		for _, series := range all[:min(len(all), maxLines)] {
			c.Lines = append(c.Lines, line{Name: d.legend(q, series), Limit: q.Style == catalog.Limit, SecondAxis: q.Style == catalog.SecondAxis, Values: series.Values})
		}
	}
	return nil
}

func (d drawer) legend(q catalog.PanelQuery, series query.Series) string {
	name, _ := catalog.Render(q.Legend, func(label string) (string, bool) { return series.Labels[label], true })
	if len(d.result.Hosts) > 1 && !strings.Contains(q.Legend, "{host}") {
		name += " @" + series.Labels["host"]
	}
	return name
}

func peak(values []float64) float64 {
	highest := 0.0
	for _, value := range values {
		if value > highest {
			highest = value
		}
	}
	return highest
}
