package socket

import (
	"encoding/binary"
	"net/netip"
	"time"

	"github.com/pinchpoint/pinchpoint/internal/host/sockdiag"
)

// ActiveWindow is how lately a connection must have received data to be active.
const ActiveWindow = 5 * time.Second

// firstUnprivilegedPort is the lowest port that a client is ever given.
const firstUnprivilegedPort = 1024

// fastCGITrailer is the size of the empty record that ends a FastCGI request.
// PHP-FPM leaves it unread while it runs the script, so it is no sign of a queue.
const fastCGITrailer = 8

func (c *round) addTCPConnection(s *sockdiag.TCP) {
	c.TCP[s.State]++
	role, listener := c.classify(s)
	switch {
	case listener != nil:
		c.addInbound(s, listener)
	case role == Outbound:
		d := c.destinationOf(s)
		if c.ports.occupies(s) {
			d.countPort(s.Local.Addr())
		}
		if s.Inode != 0 {
			c.addOutbound(s.Inode, d.endpoint, s.UID, socket{state: s.State, pair: pairOf(s.Local, s.Remote)})
		}
	case s.Inode != 0:
		c.add(s.Inode, unknownEndpoint, socket{state: s.State}, carried{})
	}
}

// classify tells who called whom, which the kernel does not record. When in doubt
// a socket is not outbound, since its peer would be a client's address and port.
func (c *round) classify(s *sockdiag.TCP) (Role, *address) {
	listener := c.listenerAt(s.Local, s.IPv6)
	if listener != nil && c.listens(listener) {
		return Inbound, listener
	}
	localEphemeral, remoteEphemeral := c.ports.ephemeral(s.Local.Port()), c.ports.ephemeral(s.Remote.Port())
	switch {
	case s.State == sockdiag.SynSent, localEphemeral && !remoteEphemeral && listener == nil:
		return Outbound, nil
	case c.calledListener(s) != nil, s.Remote.Port() < firstUnprivilegedPort:
		return Outbound, nil
	case listener != nil:
		return Inbound, listener
	case localEphemeral && !sameHost(s) && s.State != sockdiag.SynRecv:
		return Outbound, nil // a remote server in the ephemeral range, as gRPC's 50051 is
	}
	return Unknown, nil
}

func sameHost(s *sockdiag.TCP) bool {
	return s.Remote.Addr().IsLoopback() || s.Remote.Addr() == s.Local.Addr()
}

// calledListener returns the listener of this namespace that is at a socket's far end.
func (c *round) calledListener(s *sockdiag.TCP) *address {
	if !sameHost(s) {
		return nil
	}
	return c.listenerAt(s.Remote, !s.Remote.Addr().Is4())
}

func (c *round) addInbound(s *sockdiag.TCP, listener *address) {
	listener.lastUsed = c.Began
	unread := s.ReadQueue
	if unread > 0 && (s.State == sockdiag.CloseWait || s.State == sockdiag.LastAck || s.State == sockdiag.Closing) {
		unread-- // the FIN
	}
	if unread == fastCGITrailer && s.Info.BytesReceived() > uint64(s.ReadQueue) {
		unread = 0
	}
	open := s.State == sockdiag.Established || s.State == sockdiag.CloseWait
	quiet := s.Info.SinceDataReceived()
	segments := carried{sent: s.Info.Sent(), retransmitted: s.Info.Retransmitted()}
	c.add(s.Inode, listener.inbound, socket{state: s.State, pair: pairOf(s.Remote, s.Local)}, segments)
	c.addActivity(activity{
		unread:     unread > 0 && (open || s.Inode != 0),
		unaccepted: open && s.Inode == 0,
		active:     s.State == sockdiag.Established && quiet <= ActiveWindow && s.Info.ReceivedData(),
		unanswered: s.Info.ReceivedLast(),
		quietMilli: uint32(quiet.Milliseconds()),
		rttMicro:   uint32(s.Info.RTT().Microseconds()),
	})
}

// pairOf tells apart the connections to one listener. It is exact for clients on one address.
func pairOf(client, server netip.AddrPort) uint32 {
	ip := client.Addr().As16()
	mixed := (binary.NativeEndian.Uint64(ip[:8]) ^ binary.BigEndian.Uint64(ip[8:])) * 0x9E3779B97F4A7C15
	return uint32(mixed>>32) ^ (uint32(client.Port())<<16 | uint32(server.Port()))
}
