package loadtool

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// passage is the output from a summary's first line on. It has no blank
// lines, no indentation, and one space between words.
type passage struct {
	// before is the line ahead of it.
	before, text string
}

func newPassage(before, raw string) passage {
	var text strings.Builder
	for line := range strings.Lines(raw) {
		text.WriteString(strings.Join(strings.Fields(line), " "))
		text.WriteByte('\n')
	}
	return passage{before: before, text: text.String()}
}

// find returns the groups of the first match that begins a line, or nil.
func (p passage) find(pattern string) []string {
	if match := regexp.MustCompile(`(?m)^` + pattern).FindStringSubmatch(p.text); match != nil {
		return match[1:]
	}
	return nil
}

// all is find for every match.
func (p passage) all(pattern string) [][]string {
	matches := regexp.MustCompile(`(?m)^`+pattern).FindAllStringSubmatch(p.text, -1)
	for i := range matches {
		matches[i] = matches[i][1:]
	}
	return matches
}

// sum adds up the first group of every match. Tools leave out a count that is zero.
func (p passage) sum(pattern string) (total float64) {
	for _, match := range p.all(pattern) {
		total += number(match[0])
	}
	return total
}

func (p passage) has(text string) bool { return strings.Contains(p.text, text) }

// until ends the passage ahead of the given text.
func (p passage) until(text string) passage {
	p.text, _, _ = strings.Cut(p.text, text)
	return p
}

// members returns as a JSON object those from the key first up to the key end.
// What comes after them can be too long to have been kept.
func (p passage) members(first, end string) []byte {
	_, rest, _ := strings.Cut(p.text, `"`+first+`":`)
	before, _, found := strings.Cut(rest, `"`+end+`":`)
	if !found {
		return nil
	}
	return []byte(`{"` + first + `":` + before + `"":0}`)
}

// number returns NaN for anything else, which spoils each figure made from it.
func number(text string) float64 {
	value, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return math.NaN()
	}
	return value
}

// seconds is number for a time such as "12.5us", "3 ms" or "1m2s".
func seconds(text string) float64 {
	value, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		return math.NaN()
	}
	return value.Seconds()
}

// columns pairs a table's headings with one of its rows. It is empty if they differ in length.
func columns(headings, row []string) map[string]string {
	cells := map[string]string{}
	if len(headings) == len(row) {
		for i, heading := range headings {
			cells[heading] = row[i]
		}
	}
	return cells
}
