package service

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pinchpoint/pinchpoint/internal/sockdiag"
)

// Config says where to look, and for what.
type Config struct {
	ProcPath, SysPath string
	Selection         Selection
	// LoadPID, if set, returns the PID of the load command, or 0 before it starts.
	LoadPID func() int
}

// Discoverer follows the host's services from one Scan to the next.
type Discoverer struct {
	Config
	table     table
	self      *process
	kernel    sockdiag.Conn
	listeners map[uint32]*listener
	listing   uint64
	services  registry
	// unmatched is the globs that no unit has matched.
	unmatched []string
	load      *process
	// Times are since boot.
	now, fullSearchDue time.Duration

	mu      sync.Mutex
	clients []Process
}

// NewDiscoverer returns a Discoverer that has read nothing yet.
func NewDiscoverer(config Config) *Discoverer {
	d := &Discoverer{
		Config:    config,
		table:     table{procPath: config.ProcPath, byPID: map[int]*process{}},
		listeners: map[uint32]*listener{},
		services:  registry{},
		unmatched: slices.DeleteFunc(slices.Clone(config.Selection.units), func(unit string) bool { return !isGlob(unit) }),
	}
	for _, name := range config.Selection.names() {
		service := d.services.add(record{name: name, named: true, permanent: true})
		if slices.Contains(config.Selection.units, name) {
			service.unit = name
		}
	}
	return d
}

// Adopt makes the next Scan count clients of a watched database as services. It may be called during a Scan.
func (d *Discoverer) Adopt(clients []Process) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.clients = append(d.clients, clients...)
}

// Scan returns the services as they are now. Calls must not overlap.
func (d *Discoverer) Scan(ctx context.Context) (*Snapshot, error) {
	var sinceBoot unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_BOOTTIME, &sinceBoot); err != nil {
		return nil, err
	}
	d.now = time.Duration(sinceBoot.Nano())
	// Listeners come first, so that each one's holder is in the table.
	listErr := d.listListeners()
	if listErr != nil && d.Selection.Automatic() {
		return nil, listErr
	}
	if err := d.readProcesses(); err != nil {
		return nil, err
	}
	var err error
	if d.Selection.Automatic() {
		err = d.discover(ctx)
	} else if d.placeAll(); listErr == nil {
		err = d.findHolders(ctx, func(p *process) bool { return p.memberOf != nil || p == d.self })
	}
	if err != nil {
		return nil, err
	}
	return d.snapshot(), nil
}

func (d *Discoverer) readProcesses() error {
	if d.table.selfPID == 0 {
		// Not os.Getpid: this procfs may be of a parent PID namespace.
		link, err := os.Readlink(d.ProcPath + "/self")
		if err == nil {
			d.table.selfPID, err = strconv.Atoi(link)
		}
		if err != nil {
			return fmt.Errorf("%s is not the procfs of our PID namespace; check --path.procfs: %w", d.ProcPath, err)
		}
	}
	if err := d.table.update(d.now); err != nil {
		return err
	}
	if d.self = d.table.byPID[d.table.selfPID]; d.self == nil {
		return errors.New("our own process is missing from " + d.ProcPath)
	}
	if d.load == nil && d.LoadPID != nil {
		if d.load = d.table.byPID[d.LoadPID()]; d.load != nil {
			d.load.rootOf = d.services.add(record{name: LoadName, permanent: true})
		}
	}
	return nil
}

func (d *Discoverer) discover(ctx context.Context) error {
	if err := d.findHolders(ctx, func(*process) bool { return true }); err != nil {
		return err
	}
	d.claimListeners()
	d.mu.Lock()
	clients := d.clients
	d.clients = nil
	d.mu.Unlock()
	for _, client := range clients {
		d.claimClient(client)
	}
	d.placeAll()
	return nil
}

// underLoad reports whether a process is the load command's. Our only child is
// that command, which holds even in the moment before we are told its PID.
func (d *Discoverer) underLoad(p *process) bool {
	if d.LoadPID == nil {
		return false
	}
	isLoad := func(p *process) bool { return p == d.load || p.memberOf != nil && p.memberOf.name == LoadName }
	for ancestor := range p.ancestors() {
		if ancestor == d.self || isLoad(ancestor) {
			return true
		}
	}
	return isLoad(p)
}

// placeAll gives every service its members.
func (d *Discoverer) placeAll() {
	anyUnit := len(d.Selection.units) > 0
	for _, service := range d.services {
		service.members = service.members[:0]
		anyUnit = anyUnit || service.unit != ""
	}
	for _, p := range d.table.living {
		if service := d.place(p, anyUnit); service != nil {
			service.members, service.down = append(service.members, p), false
		}
	}
}

func (d *Discoverer) place(p *process, anyUnit bool) *record {
	if p == nil || p == d.self {
		return nil
	}
	if p.placed == d.table.scan {
		return p.memberOf
	}
	p.placed = d.table.scan
	if d.underLoad(p) {
		p.memberOf = d.services[LoadName]
		return p.memberOf
	}
	service := p.rootOf
	if len(d.Selection.commands) > 0 {
		service = d.services[d.selectedAs(p)]
	}
	if service == nil {
		if service = d.place(p.parent, anyUnit); service != nil && (service.unit != "" || isHost(service.program)) {
			service = nil
		}
	}
	if service == nil && anyUnit {
		service = d.watchedUnit(d.table.unitOf(p))
	}
	p.memberOf = service
	return service
}

// selectedAs returns the name under which --process selects a process, if it does.
func (d *Discoverer) selectedAs(p *process) string {
	if p.commandKnown {
		return p.selectedAs
	}
	if arguments, ok := d.table.arguments(p); ok {
		name := d.Selection.commandName(arguments)
		p.young = p.young || name != p.selectedAs
		p.selectedAs, p.commandKnown = name, true
		// The sudo or shell that started us, or another pinchpoint, quotes the pattern and so matches it.
		quotes := func(argument string) bool {
			return strings.Contains(argument, "--process") && (p.Comm == d.self.Comm || slices.Contains(slices.Collect(d.self.ancestors()), p))
		}
		if p.selectedAs != "" && slices.ContainsFunc(arguments, quotes) {
			p.selectedAs = ""
		}
	}
	return p.selectedAs
}

func (d *Discoverer) watchedUnit(unit string) *record {
	if service := d.services[unit]; unit == "" || service != nil && service.unit == unit {
		return service
	}
	selects := func(glob string) bool {
		matches, _ := matchUnit(glob, unit) // ParseSelection has checked the glob
		return matches
	}
	if !slices.ContainsFunc(d.Selection.units, selects) {
		return nil
	}
	d.unmatched = slices.DeleteFunc(slices.Clone(d.unmatched), selects)
	return d.services.add(record{name: unit, unit: unit, named: true})
}

func (d *Discoverer) snapshot() *Snapshot {
	snapshot := &Snapshot{
		Processes: d.table.view, Restricted: d.table.restricted(), Unmatched: d.unmatched,
		Self: d.self.Process, Listeners: make(map[uint32]Owner, len(d.listeners)),
	}
	for inode, l := range d.listeners {
		owner := d.ownerOf(l)
		snapshot.Listeners[inode] = owner
		if service := d.services[owner.Service]; service != nil && len(service.addresses) == 0 {
			service.addresses = []string{l.address}
		}
	}
	for _, service := range d.services.sorted() {
		previousRoot := service.root
		if !service.conclude(d.now) {
			delete(d.services, service.name)
			continue
		}
		if root := service.root; len(service.members) > 0 && (root != previousRoot || root.young && root.read == d.table.scan) {
			theirs, known := d.table.network(root.PID)
			ours, _ := d.table.network(d.self.PID)
			service.otherNetwork = known && theirs != ours
		}
		snapshot.Services = append(snapshot.Services, Service{
			Name: service.name, Unit: service.unit, Named: service.named, Members: service.previous,
			Restarts: service.restarts, OtherNetwork: service.otherNetwork && len(service.members) > 0,
		})
	}
	return snapshot
}

func (d *Discoverer) ownerOf(l *listener) Owner {
	switch {
	case len(l.holders) == 0 && d.Selection.Automatic():
		return Owner{Unknown: (l.searched == all || l.denied) && !l.launcherHolds}
	case len(l.holders) == 0:
		return Owner{Unknown: l.denied || d.table.restricted()}
	case l.holders[0] == d.self:
		return Owner{Self: true}
	case l.holders[0].memberOf != nil:
		return Owner{Service: l.holders[0].memberOf.name}
	}
	return Owner{}
}
