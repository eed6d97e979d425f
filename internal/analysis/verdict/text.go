package verdict

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pinchpoint/pinchpoint/internal/analysis/timed"
	"github.com/pinchpoint/pinchpoint/internal/cli/termtext"
)

const (
	lineWidth  = 100
	labelWidth = len("Afterwards: ")

	bold, red, green, yellow = "1", "1;31", "1;32", "1;33"
)

type printer struct {
	strings.Builder
	colour bool
}

// WriteText writes the result for a terminal or a log.
func WriteText(w io.Writer, r *Result, colour bool) error {
	p := &printer{colour: colour}
	style := red
	switch r.Verdict.ID {
	case None:
		style = green
	case Inconclusive:
		style = yellow
	}
	p.finding(r.Label(), style, r.Headline(r.Verdict), r.Verdict)
	for _, finding := range r.OtherCauses() {
		p.finding("Also", yellow, r.Headline(finding), finding)
	}
	p.timeBudget(r.Budget)
	var symptoms []string
	for _, finding := range r.Symptoms() {
		symptoms = append(symptoms, r.Name(finding))
	}
	p.list("Symptoms", ";", symptoms)
	p.list("Traffic", ",", r.Traffic.Phrases())
	p.paragraphs("", r.Traffic.Caveats())
	p.list("Afterwards", ";", r.Recovery.Phrases())
	p.list("Ruled out", ",", Texts(r.RuledOut))
	p.list("Not seen", ";", Texts(r.NotSeen))
	p.paragraphs("Headroom", r.ForecastPhrases())
	p.paragraphs("Budget", r.BudgetPhrases())
	_, err := io.WriteString(w, p.String())
	return err
}

func (p *printer) styled(style, text string) string {
	if !p.colour {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}

func (p *printer) finding(label, style, headline string, f Finding) {
	p.WriteString(p.styled(style, label+": "+termtext.Safe(headline)) + "\n")
	for _, sentence := range f.Evidence {
		p.wrap("  ", 2, strings.Fields(sentence))
	}
	for _, advice := range [][2]string{{"Do:     ", f.Do}, {"Don't:  ", f.Dont}} {
		if advice[1] != "" {
			p.wrap("  "+p.styled(bold, advice[0]), 2+len(advice[0]), strings.Fields(advice[1]))
		}
	}
}

func (p *printer) timeBudget(b timed.Budget) {
	if heading := b.Heading(); heading != "" {
		p.WriteString(p.styled(bold, heading) + "\n")
	}
	for _, row := range b.Rows() {
		fmt.Fprintf(p, "%5s  %-8s %s\n", row.Share, row.Time, termtext.Safe(row.Place))
	}
	for _, note := range b.TimeNotes {
		p.wrap("  ", 2, strings.Fields(note))
	}
}

func (p *printer) list(label, separator string, items []string) {
	if len(items) == 0 {
		return
	}
	items = slices.Clone(items)
	for i := range len(items) - 1 {
		items[i] += separator
	}
	p.wrap(p.label(label), labelWidth, items)
}

func (p *printer) paragraphs(label string, texts []string) {
	prefix := p.label(label)
	for _, text := range texts {
		p.wrap(prefix, labelWidth+2, strings.Fields(text))
		prefix = p.label("")
	}
}

func (p *printer) label(text string) string {
	if text == "" {
		return strings.Repeat(" ", labelWidth)
	}
	return p.styled(bold, fmt.Sprintf("%-*s", labelWidth, text+":"))
}

// wrap writes pieces after a prefix, breaks lines only between them, and indents those that follow.
func (p *printer) wrap(prefix string, indent int, pieces []string) {
	p.WriteString(prefix)
	column := indent
	for i, piece := range pieces {
		width := utf8.RuneCountInString(piece)
		if i > 0 && column+1+width > lineWidth {
			p.WriteString("\n" + strings.Repeat(" ", indent))
			column = indent
		} else if i > 0 {
			p.WriteByte(' ')
			column++
		}
		p.WriteString(termtext.Safe(piece))
		column += width
	}
	p.WriteByte('\n')
}
