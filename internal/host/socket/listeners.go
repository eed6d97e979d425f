package socket

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/pinchpoint/pinchpoint/internal/host/service"
	"github.com/pinchpoint/pinchpoint/internal/host/sockdiag"
)

// addressMemory is how long an address is kept after its last listener and
// connection, so that its counters go on from where they were after a restart.
const addressMemory = 10 * time.Minute

// address is a listening address over time. Connections can outlive its listener.
type address struct {
	text string
	// A TCP address has local and ipv6, and a unix one the name that the kernel gives.
	local netip.AddrPort
	ipv6  bool
	name  unixName
	file  sockdiag.File

	lastUsed time.Time
	// memberDrops is each member's count when it was last seen.
	memberDrops                map[uint32]uint32
	drops, sent, retransmitted uint64

	// The rest is of the current census.
	listed          uint64
	members         []uint32
	owner           service.Owner
	queued, backlog int
	// unaccepted is the sum of the members' queues.
	unaccepted int
	inbound    uint32
	outbound   uint32
}

func (c *round) listens(a *address) bool { return a.listed == c.rounds }

func (c *round) addTCPListener(s *sockdiag.TCP) {
	c.TCP[sockdiag.Listen]++
	a := c.addMember(s.Local.String(), s.Inode, s.ReadQueue, s.Backlog)
	a.local, a.ipv6 = s.Local, s.IPv6
	a.drops += uint64(s.Drops - a.memberDrops[s.Inode])
	a.memberDrops[s.Inode] = s.Drops
}

func (c *round) addUnixListener(s *sockdiag.Unix) {
	text := cmp.Or(c.snapshot.Listeners[s.Inode].Address, s.Address())
	a := c.addMember(text, s.Inode, s.ReadQueue, s.WriteQueue)
	a.name, a.file = unixName{string(s.Name), s.File}, s.Bound
}

func (c *round) addressNamed(text string) *address {
	a := c.addresses[text]
	if a == nil {
		a = &address{text: text, memberDrops: map[uint32]uint32{}}
		c.addresses[text] = a
	}
	return a
}

func (c *round) addMember(text string, inode, queued, backlog uint32) *address {
	a := c.addressNamed(text)
	first := !c.listens(a)
	if first {
		a.listed, a.lastUsed, a.members, a.unaccepted = c.rounds, c.Began, a.members[:0], 0
	}
	a.members = append(a.members, inode)
	a.unaccepted += int(queued)
	if first || fuller(int(queued), int(backlog), a.queued, a.backlog) {
		a.queued, a.backlog = int(queued), int(backlog)
	}
	if first || a.owner.Service == "" {
		a.owner = c.snapshot.Listeners[inode]
	}
	return a
}

// arrangeListeners fills in Listeners and the tables that connections are matched
// in. It reports whether any TCP listener will be exported.
func (c *round) arrangeListeners() (watchesTCP bool) {
	for _, text := range slices.Sorted(maps.Keys(c.addresses)) {
		a := c.addresses[text]
		if c.Began.Sub(a.lastUsed) > addressMemory {
			delete(c.addresses, text)
			continue
		}
		a.inbound, a.outbound = c.addEndpoint(endpoint{role: Inbound, text: text}), unknownEndpoint
		isTCP := a.local.IsValid()
		if isTCP {
			c.byPort[uint32(a.local.Port())] = append(c.byPort[uint32(a.local.Port())], a)
		} else if c.listens(a) || c.byName[a.name] == nil {
			c.byName[a.name] = a
		}
		if !c.listens(a) {
			continue
		}
		if len(a.memberDrops) > len(a.members) {
			maps.DeleteFunc(a.memberDrops, func(inode, _ uint32) bool { return !slices.Contains(a.members, inode) })
		}
		listening := c.addEndpoint(endpoint{role: Listening, text: text})
		for _, inode := range a.members {
			c.add(inode, listening, socket{state: sockdiag.Listen}, carried{})
		}
		if a.owner.Self {
			c.ours = append(c.ours, a.local)
		} else {
			c.Listeners = append(c.Listeners, Listener{
				Address: text, Bound: Binding{a.local, a.name.path, a.file}, Service: a.owner.Service, OwnerUnknown: a.owner.Unknown,
				Queued: a.queued, Backlog: a.backlog, TCP: isTCP, Drops: a.drops,
			})
			c.endpoints[a.inbound].listener = len(c.Listeners)
			watchesTCP = watchesTCP || isTCP && (a.owner.Service != "" || a.owner.Unknown)
		}
	}
	return watchesTCP
}

// listenerAt returns the address that takes, or lately took, connections to local.
// As in the kernel, an exact address comes before a wildcard. Between 0.0.0.0
// and [::], the family of the accepted socket decides.
func (c *round) listenerAt(local netip.AddrPort, ipv6 bool) *address {
	var best *address
	bestRank := -1
	for _, a := range c.byPort[uint32(local.Port())] {
		rank := 0
		if a.local.Addr() == local.Addr() {
			rank += 2
		} else if !a.local.Addr().IsUnspecified() || !a.ipv6 && !local.Addr().Is4() {
			continue
		}
		if a.ipv6 == ipv6 {
			rank++
		}
		if c.listens(a) {
			rank += 4
		}
		if rank > bestRank {
			best, bestRank = a, rank
		}
	}
	return best
}
