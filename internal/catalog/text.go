package catalog

import "strings"

// Alternative separates the texts of a template, of which the first complete one is used.
const Alternative = " || "

// Render fills in a template, as described at Finding. It reports false if no
// alternative is complete. Values are never themselves read as templates.
func Render(template string, lookup func(name string) (string, bool)) (string, bool) {
	for text := range strings.SplitSeq(template, Alternative) {
		if rendered, ok := renderOne(text, lookup); ok {
			return rendered, true
		}
	}
	return "", false
}

// RenderLabels fills in a template that names only labels.
func RenderLabels(template string, labels map[string]string) string {
	text, _ := Render(template, func(name string) (string, bool) { return labels[name], labels[name] != "" })
	return text
}

func renderOne(text string, lookup func(string) (string, bool)) (string, bool) {
	var out strings.Builder
	for {
		i := strings.IndexAny(text, "{[")
		if i < 0 {
			return out.String() + text, true
		}
		out.WriteString(text[:i])
		var part string
		if text[i] == '[' {
			part, text, _ = strings.Cut(text[i+1:], "]")
			optional, _ := renderOne(part, lookup)
			out.WriteString(optional)
			continue
		}
		part, text, _ = strings.Cut(text[i+1:], "}")
		value, ok := lookup(part)
		if !ok {
			return "", false
		}
		out.WriteString(value)
	}
}

// Placeholders lists the names that a template uses, in order.
func Placeholders(template string) []string {
	var names []string
	for _, part := range strings.Split(template, "{")[1:] {
		name, _, _ := strings.Cut(part, "}")
		names = append(names, name)
	}
	return names
}
