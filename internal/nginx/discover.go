package nginx

import (
	"slices"
	"strings"

	"github.com/pinchpoint/pinchpoint/internal/nginxconf"
	"github.com/pinchpoint/pinchpoint/internal/service"
)

// findMasters reports whether any came or went.
func (w *Watcher) findMasters(snapshot *service.Snapshot) bool {
	var masters []*master
	for _, p := range w.candidates(snapshot) {
		var m *master
		if i := slices.IndexFunc(w.masters, func(known *master) bool { return known.PID == p.PID && known.StartTicks == p.StartTicks }); i >= 0 && !w.masters[i].halfExamined() {
			m = w.masters[i]
		} else if m = examine(w.procPath, p, w.titles.Of(p)); m == nil {
			continue
		}
		// A master that is shutting down has left its service, and keeps the name.
		if name := serviceOf(snapshot, p.PID); name != "" {
			m.service = name
		} else if m.service == "" {
			m.service = unwatched
		}
		masters = append(masters, m)
	}
	changed := !slices.Equal(masters, w.masters)
	w.masters = masters
	return changed
}

// candidates lists the processes that are called nginx or titled as its master, and not by their parent's name.
// That leaves out workers, and a new binary's master while the old one, with the same logs, lives.
func (w *Watcher) candidates(snapshot *service.Snapshot) []service.Process {
	w.readTitles(snapshot)
	var found []service.Process
	names := map[int]string{}
	for _, p := range snapshot.Processes {
		if isNginxName(p.Comm) || slices.Contains(w.renamed, p) {
			found, names[p.PID] = append(found, p), p.Comm
		}
	}
	w.renamed = slices.DeleteFunc(w.renamed, func(p service.Process) bool { return !slices.Contains(found, p) })
	return slices.DeleteFunc(found, func(p service.Process) bool { return names[p.ParentPID] == p.Comm })
}

// readTitles finds the masters whose binary has another name. It reads, once, the title of each
// member that has workers, since a master takes its title before it starts the first.
func (w *Watcher) readTitles(snapshot *service.Snapshot) {
	read := map[service.Process]bool{}
	for _, s := range snapshot.Services {
		for _, p := range withWorkers(s.Members) {
			if read[p] = w.titleRead[p]; read[p] || isNginxName(p.Comm) || slices.Contains(w.renamed, p) {
				continue
			}
			title := w.titles.Of(p)
			if read[p] = title != ""; strings.HasPrefix(title, nginxconf.TitlePrefix) {
				w.renamed = append(w.renamed, p)
			}
		}
	}
	w.titleRead = read
}

// withWorkers returns the members that have a child of their own name.
func withWorkers(members []service.Process) []service.Process {
	type parent struct {
		pid  int
		comm string
	}
	var found []service.Process
	var last parent
	parents := map[parent]bool{}
	for _, p := range slices.Backward(members) { // children come first
		if parents[parent{p.PID, p.Comm}] {
			found = append(found, p)
		}
		if own := (parent{p.ParentPID, p.Comm}); own != last {
			parents[own], last = true, own
		}
	}
	return found
}

func isNginxName(comm string) bool { return strings.HasPrefix(comm, "nginx") || comm == "openresty" }

func serviceOf(snapshot *service.Snapshot, pid int) string {
	for _, s := range snapshot.Services {
		if slices.ContainsFunc(s.Members, func(p service.Process) bool { return p.PID == pid }) {
			return s.Name
		}
	}
	return ""
}
