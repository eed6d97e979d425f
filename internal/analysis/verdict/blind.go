package verdict

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pinchpoint/pinchpoint/internal/catalog"
	"github.com/pinchpoint/pinchpoint/internal/exporter/labelvalue"
)

// maxNamed is how many subjects a remark names before it counts the rest.
const maxNamed = 3

// blindSpots names what was missing for much of the load.
func (e *evaluator) blindSpots() []Remark {
	subjects, sources := map[string][]string{}, map[string]string{}
	note := func(expr string, describe func(labels map[string]string) (what, subject string)) {
		for _, series := range e.Series(expr) {
			if 2*len(e.Present(series)) > e.End-e.First && e.worthNaming(series.Labels) {
				what, subject := describe(series.Labels)
				subjects[what] = append(subjects[what], subject)
				if subject != labelvalue.Load {
					sources[what] = cmp.Or(series.Labels["reading"], series.Labels["collector"])
				}
			}
		}
	}
	note(catalog.Blind, func(labels map[string]string) (string, string) {
		if reading := labels["reading"]; reading != "" {
			return strings.ReplaceAll(reading, "_", " ") + "%s (see `pinchpoint check`)", labels["subject"]
		}
		return "the " + labels["collector"] + " collector%s (it failed; see `pinchpoint check`)", labels["server"]
	})
	note(catalog.TargetsDown, func(labels map[string]string) (string, string) {
		return "the metrics%s (the scrape failed)", labels["instance"]
	})
	note(catalog.UnjudgedQueues, func(labels map[string]string) (string, string) {
		return "the length, capacity or rejections%s (a queue needs all three app_queue metrics)", labels["queue"]
	})
	var remarks []Remark
	for _, metric := range e.Catalog.RuleInputs() {
		if len(e.Series(metric)) == 0 {
			remarks = append(remarks, Remark{Text: metric + " (--rules reads it, and no target has it)"})
		}
	}
	for _, what := range slices.Sorted(maps.Keys(subjects)) {
		remarks = append(remarks, Remark{Text: strings.Replace(what, "%s", ofSubjects(subjects[what]), 1), source: sources[what]})
	}
	return remarks
}

// worthNaming leaves out missing times that are beside the point, as those of the system bus always are.
func (e *evaluator) worthNaming(labels map[string]string) bool {
	switch labels["reading"] {
	case labelvalue.RequestTimes, labelvalue.CallTimes: // the time budget names those on the load's path
		return false
	case labelvalue.UnixTimes:
		return !e.System.OffPath(e.System.Resolve(labels["host"], labels["subject"]))
	}
	return true
}

func ofSubjects(subjects []string) string {
	slices.Sort(subjects)
	subjects = slices.DeleteFunc(slices.Compact(subjects), func(s string) bool { return s == "" })
	switch {
	case len(subjects) == 0:
		return ""
	case len(subjects) > maxNamed:
		return fmt.Sprintf(" of %s and %d more", strings.Join(subjects[:maxNamed], ", "), len(subjects)-maxNamed)
	}
	return " of " + strings.Join(subjects, ", ")
}
