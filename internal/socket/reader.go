package socket

import (
	"context"
	"errors"
	"io/fs"
	"net/netip"
	"time"

	"github.com/pinchpoint/pinchpoint/internal/service"
	"github.com/pinchpoint/pinchpoint/internal/sockdiag"
)

// Config is what a Reader needs to know of the host.
type Config struct {
	ProcPath string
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
	databases []database
	addresses map[string]*address
	owners    owners
	rounds    uint64

	// sockets and spare are buffers. previous goes with lastIndex.
	sockets         []socket
	previous, spare []carried
	lastIndex       index
	// lastHadInfo is set when previous holds segment counts to measure from.
	lastHadInfo bool
}

// socket is what a census needs of a socket until it has found the owners.
type socket struct {
	// pair is the same at both ends of a connection.
	pair uint32
	// owner is a position in round.holders plus one.
	owner uint32
	// uid is set for an outbound socket, and these two for an inbound one.
	uid                  uint32
	quietMilli, rttMicro uint32
	state                sockdiag.State
	unread, unaccepted   bool
	active               bool
}

// carried is what the next census needs of a socket.
type carried struct {
	sent, retransmitted uint32
	// sought is set once its owner has been looked for in vain.
	sought bool
}

// round is one census in the making. Its sockets, carried and index.entries run in parallel.
type round struct {
	*Reader
	*Census
	snapshot *service.Snapshot
	now      time.Time
	withInfo bool
	carried  []carried
	holders  []*holder

	ports        portRules
	byPort       map[uint16][]*address
	byName       map[string]*address
	destinations map[netip.AddrPort]*destination
}

// NewReader returns a Reader that has read nothing yet.
func NewReader(config Config) *Reader {
	return &Reader{
		Config:    config,
		databases: parseDatabases(config.Databases),
		addresses: map[string]*address{},
		owners:    owners{byProcess: map[processKey]*holder{}},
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
	return c.Census, nil
}

func (r *Reader) newRound(snapshot *service.Snapshot) *round {
	r.rounds++
	r.sockets = r.sockets[:0]
	expected := len(r.lastIndex.entries)
	return &round{
		Reader: r,
		Census: &Census{
			Restricted: snapshot.Restricted,
			index:      index{entries: make([]entry, 0, expected+expected/16+64)},
			endpoints:  []endpoint{unknownEndpoint: {}},
		},
		snapshot: snapshot, now: time.Now(), carried: r.spare[:0], ports: readPortRules(r.ProcPath),
		byPort: map[uint16][]*address{}, byName: map[string]*address{}, destinations: map[netip.AddrPort]*destination{},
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
	c.index.entries = append(c.index.entries, entry{inode: inode, endpoint: endpoint})
	c.sockets = append(c.sockets, s)
	c.carried = append(c.carried, carry)
}

func (c *round) endpointOf(number int) *endpoint {
	return &c.endpoints[c.index.entries[number].endpoint]
}

// before returns what the last census carried over for a socket, which is nothing if it is new.
func (c *round) before(inode uint32) carried {
	if number, ok := c.lastIndex.find(inode); ok {
		return c.previous[number]
	}
	return carried{}
}
