// Package phpfpm finds PHP-FPM masters, their pools' settings and their workers.
package phpfpm

import (
	"strings"

	"github.com/pinchpoint/pinchpoint/internal/service"
)

const (
	masterTitle = "php-fpm: master process ("
	workerTitle = "php-fpm: pool "
)

type identity struct {
	pid        int
	startTicks uint64
}

func identify(p service.Process) identity { return identity{p.PID, p.StartTicks} }

// Finder follows masters from one scrape to the next. It is not safe for concurrent use.
type Finder struct {
	procPath string
	titles   *service.Titles
	masters  map[identity]*Master
	// poolOf spares reading each worker's title again.
	poolOf map[identity]string
}

// NewFinder returns a Finder that reads the procfs at procPath.
func NewFinder(procPath string) *Finder {
	return &Finder{procPath: procPath, titles: service.NewTitles(procPath)}
}

// Masters returns the processes that call themselves masters, trusted or not, with their workers.
func (f *Finder) Masters(processes []service.Process) []*Master {
	var candidates []service.Process
	isCandidate := map[int]bool{}
	for _, p := range processes {
		if strings.Contains(p.Comm, "fpm") { // php-fpm, php-fpm8.2, php5-fpm
			candidates, isCandidate[p.PID] = append(candidates, p), true
		}
	}
	var found []*Master
	masters, byPID := map[identity]*Master{}, map[int]*Master{}
	for _, p := range candidates {
		if isCandidate[p.ParentPID] { // a worker has its master's title for a moment
			continue
		}
		if m := f.master(p); m != nil {
			m.workers = map[string][]service.Process{}
			masters[identify(p)], byPID[p.PID], found = m, m, append(found, m)
		}
	}
	poolOf := make(map[identity]string, len(candidates))
	for _, p := range candidates {
		m := byPID[p.ParentPID]
		if m == nil {
			continue
		}
		pool, ok := f.poolOf[identify(p)]
		if !ok {
			pool, ok = strings.CutPrefix(f.titles.Of(p), workerTitle)
		}
		if ok {
			poolOf[identify(p)], m.workers[pool] = pool, append(m.workers[pool], p)
		}
	}
	f.masters, f.poolOf = masters, poolOf
	return found
}

func (f *Finder) master(p service.Process) *Master {
	if m := f.masters[identify(p)]; m != nil {
		return m
	}
	rest, ok := strings.CutPrefix(f.titles.Of(p), masterTitle)
	if !ok {
		return nil
	}
	return &Master{PID: p.PID, ConfigPath: strings.TrimSuffix(rest, ")"), procPath: f.procPath}
}
