package catalog

import (
	"fmt"
	"slices"
	"strings"
)

// Alert is an alerting rule with its runbook.
type Alert struct {
	Name string
	// Anchor is the heading of its runbook. It is also the finding label, if IsFinding.
	Anchor    string
	IsFinding bool
	Expr      string
	// Patience is how many times the usual `for` it waits.
	Patience int
	Severity Severity
	// Summary is a Prometheus template.
	Summary                    string
	Meaning, Confirm, Do, Dont string
}

// Alerts returns one alert for each finding, the early warnings, and those on Pinchpoint itself.
func (c *Catalog) Alerts() []Alert {
	var alerts []Alert
	for _, f := range c.Findings {
		alerts = append(alerts, Alert{
			Name: f.AlertName(), Anchor: f.ID, IsFinding: true, Expr: f.Condition, Patience: 1, Severity: f.Severity,
			Summary: fmt.Sprintf("%s on %s at {{ $labels.host }}: %s.", Capitalized(f.Title), subjectTemplate(f.Subject), strings.ReplaceAll(f.Summary, "{value}", f.Unit.template())),
			Meaning: f.Meaning, Confirm: f.Confirm, Do: Capitalized(f.GeneralAdvice()), Dont: "Don't " + f.Dont,
		})
	}
	var levels, trends []Alert
	for _, r := range c.Resources {
		if r.Warn != "" {
			level, trend := earlyWarnings(r)
			levels, trends = append(levels, level), append(trends, trend)
		}
	}
	return slices.Concat(alerts, levels, trends, upkeepAlerts())
}

func earlyWarnings(r Resource) (level, trend Alert) {
	usage := fmt.Sprintf("%s{resource=%q}", UsageSignal, r.Name)
	level = Alert{
		Name: "Pinchpoint" + r.Warn + "NearLimit", Anchor: "near_limit", Patience: 5, Severity: Warning,
		Expr:    "avg_over_time(" + usage + "[$window]) >= $warning_ratio",
		Summary: "{{ $labels.subject }} at {{ $labels.host }} uses {{ $value | humanizePercentage }} of its " + r.Name + ".",
		Meaning: "Descriptors, pool slots or connection slots are close to their limit. Nothing has failed yet.",
		Confirm: "The Fleet dashboard sorts everything by its headroom.",
		Do:      "Follow the runbook of the finding that it would become, before it does.",
		Dont:    "Don't enlarge a pool before you know why its slots are held.",
	}
	trend = level
	trend.Name, trend.Anchor = "Pinchpoint"+r.Warn+"RunningOut", "running_out"
	// A trend needs a whole history behind it, and a start from which it could matter.
	trend.Expr = fmt.Sprintf("%[1]s >= $warning_ratio / 2 and predict_linear(%[1]s[$history], $trend_horizon_seconds) >= 1 and %[1]s offset $history", usage)
	trend.Summary = strings.TrimSuffix(level.Summary, ".") + ", and the trend reaches the limit soon."
	trend.Meaning = "At the rate of the last ten minutes, descriptors, pool slots or connection slots reach their limit within the trend horizon."
	trend.Do = "If load is steady, look for a leak. If it is growing, follow the runbook of the finding that it would become."
	trend.Dont = "Don't restart and forget it; a leak comes back."
	return level, trend
}

func upkeepAlerts() []Alert {
	unparsed := total(rate("pinchpoint_nginx_unparsed_lines_total"), "log")
	parsed := total(rate("pinchpoint_nginx_requests_total"), "log")
	return []Alert{
		{
			Name: "PinchpointCollectorFailing", Anchor: "collector_failing", Patience: 3, Severity: Warning,
			Expr:    lowest("pinchpoint_scrape_collector_success", "collector, server") + " == 0",
			Summary: "Collector {{ $labels.collector }}{{ with $labels.server }} for {{ . }}{{ end }} at {{ $labels.host }} fails (success is {{ $value }}).",
			Meaning: "A source is down, stuck or refuses the login, so its findings are unknown and cannot alert.",
			Confirm: "`pinchpoint check`, with the exporter's flags and user, prints the cause.",
			Do:      "Apply the fix that `pinchpoint check` prints.",
			Dont:    "Don't read the other alerts' silence as health.",
		},
		{
			Name: "PinchpointLogLinesUnparsed", Anchor: "log_lines_unparsed", Patience: 3, Severity: Warning,
			Expr:    fmt.Sprintf("%[1]s / (%[1]s + (%[2]s or %[1]s * 0)) >= $unparsed_ratio", unparsed, parsed),
			Summary: "{{ $value | humanizePercentage }} of the lines of {{ $labels.log }} at {{ $labels.host }} do not match its format.",
			Meaning: "Lines of an access log do not match its log_format, so request figures leave them out.",
			Confirm: "`pinchpoint check` names the first field that does not match.",
			Do:      "Reload nginx if its config changed on disk, or correct --nginx.log-format.",
			Dont:    "Don't trust that log's request rate or latency meanwhile.",
		},
		{
			Name: "PinchpointLimitBelowConfigured", Anchor: "limit_below_configured", Patience: 3, Severity: Warning,
			Expr:    "service:fd_limit:max < " + highest(`pinchpoint_unit_limit_nofile{limit="soft"} < Inf`, "service"),
			Summary: `{{ $labels.service }} at {{ $labels.host }} runs with a descriptor limit of {{ printf "%.0f" $value }}, below its LimitNOFILE.`,
			Meaning: "The unit's LimitNOFILE has not reached the process: it was not restarted, or the manager capped the limit, or the program lowered it.",
			Confirm: "Compare `systemctl show -p LimitNOFILESoft UNIT` with `grep 'open files' /proc/PID/limits`.",
			Do:      "Restart the unit. If that does not help, check the manager's own hard limit and the program's settings.",
			Dont:    "Don't rely on a reload; it keeps the old limit.",
		},
	}
}

// subjectTemplate turns a subject's alternatives into a Prometheus template.
func subjectTemplate(subject string) string {
	var out strings.Builder
	alternatives := strings.Split(subject, Alternative)
	for i, text := range alternatives {
		names := Placeholders(text)
		for j, name := range names {
			names[j] = "$labels." + name
			text = strings.ReplaceAll(text, "{"+name+"}", "{{ "+names[j]+" }}")
		}
		switch {
		case len(alternatives) == 1:
			return text
		case i == len(alternatives)-1:
			out.WriteString("{{ else }}" + text + "{{ end }}")
		case i == 0:
			out.WriteString("{{ if and " + strings.Join(names, " ") + " }}" + text)
		default:
			out.WriteString("{{ else if and " + strings.Join(names, " ") + " }}" + text)
		}
	}
	return out.String()
}

// AlertName is the name of the finding's alert.
func (f Finding) AlertName() string {
	var out strings.Builder
	out.WriteString("Pinchpoint")
	for word := range strings.SplitSeq(f.ID, "_") {
		out.WriteString(Capitalized(word))
	}
	return out.String()
}

// Capitalized begins a text of the catalog with a capital.
func Capitalized(text string) string { return strings.ToUpper(text[:1]) + text[1:] }
