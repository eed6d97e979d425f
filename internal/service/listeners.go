package service

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/pinchpoint/pinchpoint/internal/procdir"
	"github.com/pinchpoint/pinchpoint/internal/sockdiag"
)

// firstDescriptors is where nearly every listener is: a server opens it before it accepts.
const firstDescriptors = 256

// listener is a listening socket.
type listener struct {
	inode   uint32
	address string
	// port is 0 for a unix socket.
	port     uint16
	cgroupID uint64
	listed   uint64

	// holders is the highest processes that hold the socket.
	holders []*process
	// searched is set once every candidate has been looked into.
	searched bool
	// launcherHolds is set when a shell or an init holds it, as under socket activation.
	launcherHolds bool
	// denied is set when the search met a process that we may not look into.
	denied bool
}

// suffix tells apart two services of one name.
func (l *listener) suffix() string {
	if l.port == 0 {
		return path.Base(strings.TrimPrefix(l.address, "unix:"))
	}
	return strconv.Itoa(int(l.port))
}

// listListeners updates d.listeners from the kernel.
func (d *Discoverer) listListeners() error {
	d.listing++
	see := func(inode uint32, describe func() *listener) {
		l := d.listeners[inode]
		if l == nil {
			l = describe()
			d.listeners[inode] = l
		}
		l.inode, l.listed = inode, d.listing
	}
	err := d.kernel.TCPListeners(func(s *sockdiag.TCP) {
		see(s.Inode, func() *listener {
			return &listener{address: s.Local.String(), port: s.Local.Port(), cgroupID: s.CgroupID}
		})
	})
	if err != nil {
		return err
	}
	err = d.kernel.UnixListeners(func(s *sockdiag.Unix) {
		see(s.Inode, func() *listener { return &listener{address: s.Address()} })
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) { // a kernel without unix_diag, which the census reports
		return err
	}
	maps.DeleteFunc(d.listeners, func(_ uint32, l *listener) bool { return l.listed != d.listing })
	return nil
}

// search is one scan's hunt for the processes that hold listeners.
type search struct {
	*Discoverer
	candidate func(*process) bool
	// wanted is the listeners with no holder, and unsearched those of them that are new.
	wanted     map[uint32]*listener
	unsearched int
	held       map[*process]holdings
	denied     bool
	err        error
}

type holdings struct {
	listeners []*listener
	// complete is set when every descriptor was looked at.
	complete bool
}

// findHolders looks into candidates for the listeners that are new or have lost
// a holder. A listener that nobody was found to hold is looked for again only in young processes.
func (d *Discoverer) findHolders(ctx context.Context, candidate func(*process) bool) error {
	s := &search{Discoverer: d, candidate: candidate, wanted: map[uint32]*listener{}, held: map[*process]holdings{}}
	var likely []*process
	for _, l := range d.listeners {
		if slices.ContainsFunc(l.holders, func(p *process) bool { return !p.alive(d.table.scan) }) {
			l.holders, l.searched = nil, false
		}
		likely = append(likely, l.holders...)
		if l.holders == nil {
			s.wanted[l.inode] = l
			if !l.searched {
				s.unsearched++
			}
		}
	}
	if len(s.wanted) == 0 {
		return nil
	}
	for _, p := range slices.Backward(d.table.living) {
		if p.young && p.read == d.table.scan && len(s.wanted) > 0 && ctx.Err() == nil {
			s.look(p, false)
		}
	}
	s.lookThrough(ctx, likely, false)
	s.lookThrough(ctx, d.table.living, false)
	if s.unsearched > 0 {
		// Reading every descriptor is dear, so first rule out sockets that have closed since.
		if err := d.listListeners(); err != nil {
			return err
		}
		for _, l := range s.wanted {
			if l.listed != d.listing || l.launcherHolds {
				s.settle(l)
			}
		}
		s.lookThrough(ctx, d.table.living, true)
	}
	if err := errors.Join(s.err, ctx.Err()); err != nil {
		return err
	}
	for _, l := range s.wanted {
		l.searched, l.denied = true, l.denied || s.denied
	}
	d.findByCgroup()
	return nil
}

func (s *search) lookThrough(ctx context.Context, processes []*process, completely bool) {
	for _, p := range slices.Backward(processes) {
		if s.unsearched == 0 || ctx.Err() != nil {
			return
		}
		s.look(p, completely)
	}
}

func (s *search) settle(l *listener) {
	if !l.searched {
		l.searched = true
		s.unsearched--
	}
	delete(s.wanted, l.inode)
}

// look settles the wanted listeners that p holds.
func (s *search) look(p *process, completely bool) {
	if !s.candidate(p) {
		return
	}
	for _, l := range s.heldBy(p, completely) {
		if s.wanted[l.inode] == nil {
			continue
		}
		if !s.mayOwn(p) {
			l.launcherHolds = true
			continue
		}
		holds := func(other *process) bool {
			return s.candidate(other) && slices.Contains(s.heldBy(other, completely), l) && s.mayOwn(other)
		}
		top := p
		for ancestor := range p.ancestors() {
			if holds(ancestor) {
				top = ancestor
			}
		}
		// Workers that have lost their master are each the highest.
		for _, other := range s.table.living {
			if other == top || other.ParentPID == top.ParentPID && other.Comm == top.Comm && holds(other) {
				l.holders = append(l.holders, other)
			}
		}
		s.settle(l)
	}
}

func (s *search) heldBy(p *process, completely bool) []*listener {
	held, known := s.held[p]
	if known && (held.complete || !completely) {
		return held.listeners
	}
	held, err := s.readHoldings(p, completely)
	if errors.Is(err, fs.ErrPermission) {
		s.denied = true
	} else if procdir.OwnFault(err) {
		s.err = err
	}
	s.held[p] = held
	return held.listeners
}

func (s *search) readHoldings(p *process, completely bool) (holdings, error) {
	held := holdings{complete: true}
	dir, err := procdir.Open(procdir.Descriptors(s.table.procPath, p.PID))
	if err != nil {
		return held, err
	}
	defer dir.Close()
	var denied error
	err = dir.Each(func(descriptor int, _ uint64) bool {
		if !completely && descriptor >= firstDescriptors {
			held.complete = false
			return false
		}
		inode, err := dir.Socket(descriptor)
		if errors.Is(err, fs.ErrPermission) {
			denied = err
		} else if l := s.listeners[inode]; l != nil {
			held.listeners = append(held.listeners, l)
		}
		return denied == nil
	})
	return held, errors.Join(err, denied)
}
