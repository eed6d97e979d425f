package socket

import (
	"context"
	"errors"
	"io/fs"
	"net/netip"
	"runtime/debug"
	"time"

	"github.com/pinchpoint/pinchpoint/internal/host/proc"
	"github.com/pinchpoint/pinchpoint/internal/host/service"
	"github.com/pinchpoint/pinchpoint/internal/host/sockdiag"
)

// After a census of largeCensus sockets we give garbage back at once. Our buffers
// hold no pointers, so that is quick, and waiting would let the heap grow to twice their size.
const largeCensus = 20000

// Config is what a Reader needs to know of the host.
type Config struct {
	Proc *proc.FS
	// Databases is the addresses of the watched databases.
	Databases []string
	Services  func(context.Context) (*service.Snapshot, error)
	// Adopt, if set, makes services of processes that are in none but hold
	// connections to a watched database. It returns the services with them.
	Adopt func(context.Context, []service.Process) (*service.Snapshot, error)
}

// Reader takes one census after another.
type Reader struct {
	Config
	kernel    sockdiag.Conn
	sysctls   *proc.Files
	databases []database
	addresses map[string]*address
	owners    owners
	rounds    uint64

	// sockets and busy are buffers. So is spare, which takes turns with previous. That goes with lastIndex.
	sockets         paged[socket]
	busy            paged[activity]
	previous, spare paged[carried]
	lastIndex       index
	// lastHadInfo is set when previous holds segment counts to measure from.
	lastHadInfo bool
}

// socket is what a census needs of every socket until it has found the owners.
// It and carried are kept small, since they are most of our memory on a busy host.
type socket struct {
	// pair is the same at both ends of a connection.
	pair uint32
	// owner is a position in round.holders plus one.
	owner uint32
	state sockdiag.State
	// sought is set when the last census looked for the owner in vain.
	sought bool
}

// activity is an inbound connection that is not idle.
type activity struct {
	number                                 uint32
	quietMilli, rttMicro                   uint32
	unread, unaccepted, active, unanswered bool
}

// carried is what the next census needs of a socket: the segment counts of an
// inbound one. An outbound one has none, and keeps its searches in their place.
type carried struct{ sent, retransmitted uint32 }

// searches is how many censuses in a row have not found an outbound socket's owner.
func (c carried) searches() uint32 { return c.sent }

func (c carried) searchedAgain() carried { return carried{sent: c.sent + 1} }

// round is one census in the making. Its sockets, carried and index.entries run in parallel.
type round struct {
	*Reader
	*Census
	snapshot *service.Snapshot
	withInfo bool
	carried  paged[carried]
	holders  []*holder
	// databaseUsers is who made each connection to a watched database, by its number.
	databaseUsers map[int]uint32

	ports        portRules
	byPort       map[uint32][]*address // Go has no fast maps for 16-bit keys
	byName       map[unixName]*address
	destinations map[netip.AddrPort]*destination
}

// NewReader returns a Reader that has read nothing yet.
func NewReader(config Config) *Reader {
	return &Reader{
		Config:    config,
		sysctls:   config.Proc.Files(),
		databases: parseDatabases(config.Databases),
		addresses: map[string]*address{},
		owners:    owners{byProcess: map[service.ID]*holder{}},
	}
}

// Read takes a census. Calls must not overlap.
func (r *Reader) Read(ctx context.Context) (*Census, error) {
	snapshot, err := r.Services(ctx)
	if err != nil {
		return nil, err
	}
	c := r.newRound(snapshot)
	if err := c.listSockets(); err != nil {
		return nil, err
	}
	if err := c.findOwners(ctx); err != nil {
		return nil, err
	}
	c.tally()
	r.previous, r.spare = c.carried, r.previous
	r.lastIndex, r.lastHadInfo = c.index, c.withInfo
	if c.sockets.length >= largeCensus {
		debug.FreeOSMemory()
	}
	return c.Census, nil
}

func (r *Reader) newRound(snapshot *service.Snapshot) *round {
	r.rounds++
	r.sockets, r.busy, r.spare = r.sockets.emptied(), r.busy.emptied(), r.spare.emptied()
	return &round{
		Reader:   r,
		Census:   &Census{Began: time.Now(), Restricted: snapshot.Restricted, endpoints: []endpoint{unknownEndpoint: {}}},
		snapshot: snapshot, carried: r.spare, databaseUsers: map[int]uint32{}, ports: readPortRules(r.sysctls),
		byPort: map[uint32][]*address{}, byName: map[unixName]*address{}, destinations: map[netip.AddrPort]*destination{},
	}
}

func (c *round) listSockets() error {
	if err := c.kernel.TCPListeners(c.addTCPListener); err != nil {
		return err
	}
	err := c.kernel.UnixListeners(c.addUnixListener)
	if c.NoUnix = errors.Is(err, fs.ErrNotExist); err != nil && !c.NoUnix {
		return err
	}
	c.withInfo = c.arrangeListeners()
	if !c.NoUnix {
		if err := c.addUnixConnections(); err != nil {
			return err
		}
	}
	if err := c.kernel.TCPConnections(c.withInfo, c.addTCPConnection); err != nil {
		return err
	}
	c.index.seal()
	return nil
}

const unknownEndpoint = 0

func (c *round) addEndpoint(e endpoint) uint32 {
	c.endpoints = append(c.endpoints, e)
	return uint32(len(c.endpoints) - 1)
}

func (c *round) add(inode, endpoint uint32, s socket, carry carried) {
	c.index.entries.add(entry{inode: inode, endpoint: endpoint})
	c.sockets.add(s)
	c.carried.add(carry)
}

// addActivity describes the socket that was added last.
func (c *round) addActivity(a activity) {
	if a.unread || a.unaccepted || a.active {
		a.number = uint32(c.sockets.length - 1)
		c.busy.add(a)
	}
}

func (c *round) addOutbound(inode, endpoint, uid uint32, s socket) {
	if c.endpoints[endpoint].database {
		c.databaseUsers[c.sockets.length] = uid
	}
	c.add(inode, endpoint, s, carried{})
}

func (c *round) endpointOf(number int) *endpoint {
	return &c.endpoints[c.index.entries.at(number).endpoint]
}

// before returns what the last census carried over for a socket, which is nothing if it is new.
func (c *round) before(inode uint32) carried {
	if number, ok := c.lastIndex.find(inode); ok {
		return *c.previous.at(number)
	}
	return carried{}
}
