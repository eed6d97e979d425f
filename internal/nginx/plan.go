package nginx

import (
	"cmp"
	"slices"

	"github.com/pinchpoint/pinchpoint/internal/accesslog"
	"github.com/pinchpoint/pinchpoint/internal/nginxconf"
)

// plan decides, from all the configs and flags, which logs are followed and which are summed.
type plan struct {
	logs *logSet
	// formats holds nil for one that did not compile.
	formats map[nginxconf.Format]*accesslog.Format

	access, errors scopes
	problems       []Problem
	full           bool
}

// scopes numbers the places that a request or an error can be logged from.
type scopes struct {
	count int
	// logs is in order of first mention.
	logs    []*log
	streams map[*log][]*stream
}

// stream is the lines that a log gets in one format, from one set of scopes.
type stream struct {
	format   *accesslog.Format
	coverage nginxconf.Coverage
	// detail is that of an error log.
	detail int
	scopes []int
}

// add notes that the latest scope writes to a log.
func (s *scopes) add(l *log, like stream) {
	if s.streams[l] == nil {
		s.logs = append(s.logs, l)
	}
	i := slices.IndexFunc(s.streams[l], func(o *stream) bool {
		return o.format == like.format && o.coverage == like.coverage && o.detail == like.detail
	})
	if i < 0 {
		i, s.streams[l] = len(s.streams[l]), append(s.streams[l], &like)
	}
	found := s.streams[l][i]
	found.scopes = slices.Compact(append(found.scopes, s.count-1))
}

func makePlan(logs *logSet, servers []*server, given []givenLog) *plan {
	p := &plan{logs: logs, formats: map[nginxconf.Format]*accesslog.Format{}}
	p.access.streams, p.errors.streams = map[*log][]*stream{}, map[*log][]*stream{}
	logs.beginPlan()
	// Flags come first, so that a file with two paths is read by the one that the user gave.
	for _, g := range given {
		logs.want(nil, g.path, false)
	}
	for _, s := range servers {
		if s.config != nil {
			p.addAccessLogs(s)
			p.addErrorLogs(s)
		}
	}
	for _, g := range given {
		p.addGiven(g)
	}
	if p.full && logs.dropUnwanted() {
		return makePlan(logs, servers, given)
	}
	p.chooseAccessLogs()
	p.chooseErrorLogs()
	logs.endPlan()
	return p
}

func (p *plan) report(problem Problem) {
	if !slices.ContainsFunc(p.problems, func(o Problem) bool { return o.Reading == problem.Reading && o.Subject == problem.Subject }) {
		p.problems = append(p.problems, problem)
	}
}

func (p *plan) want(s *server, path string, isErrorLog bool) *log {
	l := p.logs.want(s, path, isErrorLog)
	if l == nil {
		p.full = true
		p.report(tooManyLogs())
	}
	return l
}

func (p *plan) addAccessLogs(s *server) {
	for _, scope := range s.config.AccessScopes {
		p.access.count++
		for _, entry := range scope {
			if entry.Sink != nginxconf.File {
				p.report(unfollowable(readingAccessLog, entry.Path, entry.Sink))
				continue
			}
			format := p.compile(entry)
			if format == nil || entry.Path == "/dev/null" {
				continue
			}
			if l := p.want(s, entry.Path, false); l != nil {
				p.access.add(l, stream{format: format, coverage: entry.Coverage})
			}
			if entry.Delayed {
				p.report(delayed(entry.Path))
			}
		}
	}
}

func (p *plan) compile(entry nginxconf.AccessLog) *accesslog.Format {
	format, done := p.formats[entry.Format]
	if !done {
		var err error
		if format, err = accesslog.Compile(entry.Format.Text, entry.Format.Raw); err != nil {
			p.report(badFormat(entry, err))
		}
		p.formats[entry.Format] = format
	}
	return format
}

// addGiven leaves a log that a config names to that config, which knows what it overlaps.
func (p *plan) addGiven(g givenLog) {
	l := p.want(nil, g.path, false)
	if l == nil {
		return
	}
	streams := p.access.streams[l]
	if streams == nil {
		p.access.count++
		p.access.add(l, stream{format: g.format, coverage: nginxconf.Complete})
	} else if !g.assumed {
		whole := p.access.candidate(l, func(*stream) int { return 1 })
		best := slices.MaxFunc(streams, func(a, b *stream) int { return cmp.Compare(a.coverage, b.coverage) })
		p.access.streams[l] = []*stream{{format: g.format, coverage: best.coverage, scopes: whole.scopes}}
	}
}

// addErrorLogs reports a log that cannot be followed only where no file stands in for it.
func (p *plan) addErrorLogs(s *server) {
	for _, scope := range s.config.ErrorScopes {
		p.errors.count++
		detail, followed := 0, false
		for _, entry := range scope {
			if entry.Sink != nginxconf.File {
				continue
			}
			if l := p.want(s, entry.Path, true); l != nil {
				p.errors.add(l, stream{detail: entry.Detail})
				if !followed || entry.Detail > detail {
					detail, followed = entry.Detail, true
				}
			}
		}
		if !followed {
			p.report(unfollowable(readingErrorLog, scope[0].Path, scope[0].Sink))
		} else if detail < 0 {
			p.report(terseErrorLog(scope[0].Path))
		}
	}
}

// candidate sums up a log's streams. It claims all their scopes, and is worth what its best stream is.
func (s *scopes) candidate(l *log, worth func(*stream) int) candidate {
	var c candidate
	for _, st := range s.streams[l] {
		c.scopes, c.worth = append(c.scopes, st.scopes...), max(c.worth, worth(st))
	}
	slices.Sort(c.scopes)
	c.scopes = slices.Compact(c.scopes)
	return c
}

// choose returns, for each scope, the readable log that stands for it, or nil.
func (s *scopes) choose(worth func(*stream) int) []*log {
	candidates := make([]candidate, len(s.logs))
	for i, l := range s.logs {
		if !l.isBlocked() {
			candidates[i] = s.candidate(l, worth)
		}
	}
	chosen := make([]*log, s.count)
	for scope, owner := range cover(candidates, s.count) {
		if owner != nobody {
			chosen[scope] = s.logs[owner]
		}
	}
	return chosen
}

// scopeWorth puts covering one more scope above any gain in quality on the others.
const scopeWorth = 1 << 24

func totalsWorth(s *stream) int {
	if s.coverage == nginxconf.Sampled {
		return 0
	}
	const perCoverage, perStatus = 32, 16
	worth := scopeWorth + perCoverage*int(s.coverage) - len(s.format.Lacks())
	if !slices.Contains(s.format.Lacks(), "$status") {
		worth += perStatus
	}
	return worth
}

func timingsWorth(s *stream) int {
	if !s.format.Timed() {
		return 0
	}
	return totalsWorth(s)
}

func asSet(logs []*log) map[*log]bool {
	set := map[*log]bool{}
	for _, l := range logs {
		set[l] = true
	}
	return set
}

func (p *plan) chooseAccessLogs() {
	counted, timed := p.access.choose(totalsWorth), p.access.choose(timingsWorth)
	inTotals, inTimings := asSet(counted), asSet(timed)
	for _, l := range p.access.logs {
		l.inTotals, l.inTimings = inTotals[l], inTimings[l]
		l.counter.SetUses(p.access.uses(l))
		if !l.isBlocked() {
			p.judge(l, counted, timed)
		}
	}
}

// uses marks the formats that only repeat a request within one file.
func (s *scopes) uses(l *log) []accesslog.Use {
	streams := s.streams[l]
	// Streams of one format cannot be told apart, so they stand or fall together.
	kept := func(worth func(*stream) int) map[*accesslog.Format]bool {
		candidates := make([]candidate, len(streams))
		formats := map[*accesslog.Format]bool{}
		for i, st := range streams {
			if st.coverage == nginxconf.Complete && len(streams) > 1 {
				candidates[i] = candidate{st.scopes, worth(st)}
			} else {
				formats[st.format] = true
			}
		}
		for _, owner := range cover(candidates, s.count) {
			if owner != nobody {
				formats[streams[owner].format] = true
			}
		}
		return formats
	}
	counted, timed := kept(totalsWorth), kept(timingsWorth)
	var uses []accesslog.Use
	for _, st := range streams {
		uses = append(uses, accesslog.Use{Format: st.format, Repeats: !counted[st.format], RepeatsTimes: !timed[st.format]})
	}
	return uses
}

// judge reports what the sums lack on account of one log.
func (p *plan) judge(l *log, counted, timed []*log) {
	for _, st := range p.access.streams[l] {
		uncounted := slices.ContainsFunc(st.scopes, func(scope int) bool { return counted[scope] == nil })
		untimed := slices.ContainsFunc(st.scopes, func(scope int) bool { return timed[scope] == nil || timed[scope] == l && st.format.Timed() })
		switch lacks := st.format.Lacks(); {
		case uncounted && st.coverage == nginxconf.Sampled:
			p.report(onlySampled(l.path))
		case uncounted:
			p.report(partlyOverlapping(l.path))
		case untimed && len(lacks) > 0 && st.coverage != nginxconf.Sampled:
			p.report(lacksTimings(l.path, lacks))
		}
		if l.inTotals && p.logs.shared.HasRoutes() && !st.format.HasPath() {
			p.report(lacksPath(l.path))
		}
	}
}

func (p *plan) chooseErrorLogs() {
	chosen := asSet(p.errors.choose(func(s *stream) int {
		if s.detail < 0 {
			return scopeWorth/2 + s.detail
		}
		return scopeWorth + min(s.detail, 1) // nothing that is counted lies below "warn"
	}))
	for _, l := range p.errors.logs {
		l.inTotals = chosen[l]
	}
}
