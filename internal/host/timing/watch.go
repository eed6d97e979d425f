package timing

import (
	"errors"
	"maps"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pinchpoint/pinchpoint/internal/exporter/labelvalue"
	"github.com/pinchpoint/pinchpoint/internal/host/service"
	"github.com/pinchpoint/pinchpoint/internal/host/socket"
)

const (
	// listenerMemory is how long an address is timed after its listener has gone. A server
	// may still answer on its connections, and one that restarts is timed from its first request.
	listenerMemory = 10 * time.Minute
)

// watchlist is what the kernel has been told to time.
type watchlist struct {
	listeners map[kernelPlace]*listener
	// spareTickets are those that are left for listeners.
	spareTickets []uint32
	members      map[uint32]kernelMember
	// numbers stand for services in the kernel. None is used twice.
	numbers    map[string]uint32
	names      map[uint32]string
	lastNumber uint32
	// socketFiles names the unix listeners, watched or not.
	socketFiles map[kernelPlace]string
	// refused counts the listeners and processes that found no room.
	refused int
}

type listener struct {
	service, address string
	ticket           uint32
	lastSeen         time.Time
}

func newWatchlist() watchlist {
	return watchlist{listeners: map[kernelPlace]*listener{}, numbers: map[string]uint32{}, names: map[uint32]string{}, lastNumber: ourselves}
}

// Watch tells the kernel which listeners and processes to time from now on.
func (t *Timer) Watch(snapshot *service.Snapshot, census *socket.Census, now time.Time) error {
	t.refused = 0
	return errors.Join(t.watchProcesses(snapshot), t.watchListeners(snapshot, census, now))
}

func (w *watchlist) numberOf(name string) uint32 {
	if w.numbers[name] == 0 {
		w.lastNumber++
		w.numbers[name], w.names[w.lastNumber] = w.lastNumber, name
	}
	return w.numbers[name]
}

func (t *Timer) watchProcesses(snapshot *service.Snapshot) error {
	self := kernelMember{Service: ourselves}
	if t.RunsLoad {
		self.Heirs = t.numberOf(labelvalue.Load)
	}
	wanted := make(map[uint32]kernelMember, len(t.members))
	wanted[uint32(snapshot.Self.PID)] = self
	present := map[string]bool{labelvalue.Load: true}
	for _, s := range snapshot.Services {
		present[s.Name] = true
		member := kernelMember{Service: t.numberOf(s.Name)}
		if !s.StartsOthers() {
			member.Heirs = member.Service
		}
		for _, p := range s.Members {
			wanted[uint32(p.PID)] = member
		}
	}
	maps.DeleteFunc(t.numbers, func(name string, _ uint32) bool { return !present[name] })
	maps.DeleteFunc(t.names, func(_ uint32, name string) bool { return !present[name] })

	table := t.objects.Maps[kernelMapMembers]
	for pid := range t.members {
		if _, stays := wanted[pid]; !stays {
			_ = table.Delete(pid) // it fails only for what is gone already
		}
	}
	var failure error
	for pid, member := range wanted {
		if t.members[pid] == member {
			continue
		}
		if err := table.Put(pid, member); err != nil {
			delete(wanted, pid)
			failure = t.refuse(err)
		}
	}
	t.members = wanted
	return failure
}

// refuse counts what found no room, and returns any other error.
func (w *watchlist) refuse(err error) error {
	if errors.Is(err, unix.E2BIG) || errors.Is(err, unix.ENOMEM) {
		w.refused++
		return nil
	}
	return err
}

func (t *Timer) watchListeners(snapshot *service.Snapshot, census *socket.Census, now time.Time) error {
	t.socketFiles = map[kernelPlace]string{}
	var added []*socket.Listener
	for i := range census.Listeners {
		l := &census.Listeners[i]
		place := placeOf(l.Bound)
		if place.Kind == placeFile {
			t.socketFiles[place] = l.Address
		}
		known := t.listeners[place]
		switch {
		case l.Service == "" && known != nil && !l.OwnerUnknown:
			known.lastSeen = time.Time{} // an unwatched service has taken the address
		case l.Service == "" || l.Service == labelvalue.Load || !l.TCP && !t.TimesUnix:
		case known != nil:
			known.service, known.address, known.lastSeen = l.Service, l.Address, now
		default:
			added = append(added, l)
		}
	}
	changed := len(added) > 0
	crowded := len(t.listeners)+len(added) > MaxPlaces
	for place, l := range t.listeners {
		if absent := now.Sub(l.lastSeen); absent > listenerMemory || crowded && absent > 0 {
			if err := t.release(place, l.ticket); err != nil {
				return err
			}
			delete(t.listeners, place)
			changed = true
		}
	}
	for _, l := range added {
		if err := t.addListener(snapshot, l, now); err != nil {
			return err
		}
	}
	if !changed {
		return nil
	}
	var ports [1 << 16 / 8]byte
	for place := range t.listeners {
		if place.Kind == placeTCP {
			ports[place.Port/8] |= 1 << (place.Port % 8)
		}
	}
	return t.objects.Variables[kernelVarPorts].Set(ports[:])
}

func (t *Timer) addListener(snapshot *service.Snapshot, l *socket.Listener, now time.Time) error {
	if len(t.spareTickets) == 0 {
		t.refused++
		return nil
	}
	place, totals := placeOf(l.Bound), &kernelTotals{Ticket: t.spareTickets[0]}
	if speaksPostgres(snapshot, l.Service) {
		totals.Login = loginPostgres
	}
	if err := errors.Join(t.reset(totals), t.objects.Maps[kernelMapPlaces].Put(place, totals.Ticket)); err != nil {
		return err
	}
	t.spareTickets, t.listeners[place] = t.spareTickets[1:], &listener{service: l.Service, address: l.Address, ticket: totals.Ticket, lastSeen: now}
	return nil
}

// speaksPostgres is needed since a login with no TLS and no password looks like any request.
func speaksPostgres(snapshot *service.Snapshot, name string) bool {
	return slices.ContainsFunc(snapshot.Services, func(s service.Service) bool {
		return s.Name == name && slices.ContainsFunc(s.Members, func(p service.Process) bool {
			return p.Comm == "postgres" || p.Comm == "postmaster" || p.Comm == "pgbouncer"
		})
	})
}
