// Package socket counts the sockets of a network namespace and finds their owners.
package socket

import (
	"net/netip"
	"slices"
	"time"

	"github.com/pinchpoint/pinchpoint/internal/host/sockdiag"
)

// Role is a socket's part in a conversation.
type Role uint8

// The zero Role is that of a socket that the census does not know.
const (
	Unknown Role = iota
	Listening
	Inbound
	Outbound
)

// States counts sockets by sockdiag.State.
type States [sockdiag.StateCount]int

// Total is the count over all states.
func (s *States) Total() int {
	total := 0
	for _, count := range s {
		total += count
	}
	return total
}

// Binding is how the kernel knows a listener: by a TCP address, or by a name and, unless that is abstract, a file.
type Binding struct {
	TCP  netip.AddrPort
	Name string
	File sockdiag.File
}

// Listener is one listening address. SO_REUSEPORT members are one Listener.
// Connections that we made ourselves count only in Queued.
type Listener struct {
	// Address is "127.0.0.1:8080", "[::]:80" or "unix:/path".
	Address string
	Bound   Binding
	// Service is empty when no watched service is known to hold it.
	Service string
	// OwnerUnknown is set when it might be a watched service's, for all that we may see.
	OwnerUnknown bool
	// Queued and Backlog are those of the fullest member.
	Queued, Backlog int
	// Connections includes those that wait to be accepted.
	Connections States
	// Unread is the connections with bytes that the server has not read.
	Unread int

	// TCP is set when the fields below mean something.
	TCP bool
	// Active is the established connections that received data lately, and TotalRTT the sum of their round-trip times.
	Active   int
	TotalRTT time.Duration
	// Unanswered is the active connections on which the client spoke last.
	Unanswered int
	// OldestWait is the age of the oldest connection that is unread or unaccepted.
	OldestWait time.Duration
	// These never fall.
	Drops, Sent, Retransmitted uint64
}

// Merge adds the gauges of another Listener, keeping the fuller queue.
func (l *Listener) Merge(other *Listener) {
	if l.Backlog == 0 && l.Queued == 0 || fuller(other.Queued, other.Backlog, l.Queued, l.Backlog) {
		l.Queued, l.Backlog = other.Queued, other.Backlog
	}
	for state, count := range other.Connections {
		l.Connections[state] += count
	}
	l.Unread += other.Unread
	l.Active += other.Active
	l.Unanswered += other.Unanswered
	l.TotalRTT += other.TotalRTT
	l.OldestWait = max(l.OldestWait, other.OldestWait)
	l.TCP = l.TCP || other.TCP
}

// fuller compares two accept queues, each of which holds one more than its backlog.
func fuller(queued, backlog, thanQueued, thanBacklog int) bool {
	return queued*(thanBacklog+1) > thanQueued*(backlog+1)
}

// Peer is a service's connections to one destination.
type Peer struct {
	Service, Address string
	// Database is set for a watched database.
	Database    bool
	Connections States
	// Processes hold the connections, and the one with the most holds MostInProcess.
	Processes, MostInProcess int
}

// Holdings is what is known of a running service's own descriptors.
type Holdings struct {
	Service string
	// Denied is set when we may not read some member's descriptors, so Peers may lack some.
	Denied bool
	// CloseWait is the sockets in that state that it holds. It is exact if CloseWaitKnown.
	CloseWait      int
	CloseWaitKnown bool
}

// Ports is the use of ephemeral ports towards the destination that has the most.
type Ports struct {
	// Peer is empty when there is no outbound connection.
	Peer         string
	InUse, Limit int
	// Err is set, and nothing else, when the port range cannot be read.
	Err error
}

// Census is the namespace's sockets at one instant. It never changes once returned.
type Census struct {
	// Began is before any socket was listed.
	Began time.Time
	// Listeners is sorted by address, and leaves out our own.
	Listeners []Listener
	Peers     []Peer
	Holdings  []Holdings
	TCP       States
	Ports     Ports
	// NoUnix is set when the kernel cannot list unix sockets.
	NoUnix bool
	// Restricted is set when /proc hides other users' processes.
	Restricted bool

	// ours is where we listen ourselves.
	ours      []netip.AddrPort
	index     index
	endpoints []endpoint
}

// Endpoint says what a socket is connected to.
type Endpoint struct {
	Role Role
	// Address is the peer of an outbound socket, and the listener of any other.
	Address string
}

// IsOurs reports whether a connection from this host to the address reaches our own listener.
func (c *Census) IsOurs(address netip.AddrPort) bool {
	return slices.ContainsFunc(c.ours, func(own netip.AddrPort) bool {
		return own == address || own.Port() == address.Port() && own.Addr().IsUnspecified() && address.Addr().IsLoopback()
	})
}

// Has reports whether a socket was open.
func (c *Census) Has(inode uint32) bool {
	_, ok := c.index.find(inode)
	return ok
}

// Endpoint looks a socket up by its inode.
func (c *Census) Endpoint(inode uint64) Endpoint {
	number, ok := c.index.find(uint32(inode))
	if !ok {
		return Endpoint{}
	}
	e := &c.endpoints[c.index.entries.at(number).endpoint]
	return Endpoint{Role: e.role, Address: e.address()}
}

// endpoint is shared by all the sockets with the same role and address.
type endpoint struct {
	role Role
	// A TCP destination has peer in place of text, since there can be very many.
	text string
	peer netip.AddrPort
	// listener is the position in Listeners plus one, for an inbound endpoint whose listener is there.
	listener int
	// reported is set for an outbound endpoint that belongs in Peers.
	reported, database bool
}

func (e *endpoint) address() string {
	if e.peer.IsValid() {
		return e.peer.String()
	}
	return e.text
}
