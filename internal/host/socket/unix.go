package socket

import (
	"strings"

	"github.com/pinchpoint/pinchpoint/internal/host/sockdiag"
)

// unixName is what a listener has in common with the sockets that it accepted.
type unixName struct {
	path string
	file sockdiag.File
}

// unixClient is a connected unix socket that was not accepted from a listener.
type unixClient struct {
	uid uint32
	// unread is set when the other end has not read all that it sent.
	unread bool
}

func (c *round) addUnixConnections() error {
	clients, servers := map[uint32]unixClient{}, map[uint32]*address{}
	err := c.kernel.UnixConnections(func(s *sockdiag.Unix) {
		server := c.unixServer(s)
		if server == nil {
			clients[s.Inode] = unixClient{uid: s.UID, unread: s.WriteQueue > 0}
			return
		}
		server.lastUsed, servers[s.Peer] = c.Began, server
		c.add(s.Inode, server.inbound, socket{state: sockdiag.Established, pair: s.Peer}, carried{})
		c.addActivity(activity{unread: s.ReadQueue > 0 && s.ReadQueue != fastCGITrailer})
	})
	if err == nil {
		err = c.addUnaccepted(clients, servers)
	}
	for inode, client := range clients {
		c.addOutbound(inode, c.unixDestination(servers[inode]), client.uid, socket{state: sockdiag.Established, pair: inode})
	}
	return err
}

// unixServer returns the address that a socket was accepted at, if it was.
func (c *round) unixServer(s *sockdiag.Unix) *address {
	if a := c.byName[unixName{string(s.Name), s.File}]; a != nil || len(s.Name) == 0 || s.Name[0] == 0 {
		return a
	}
	// Both ends of a connection are in the client's network namespace, wherever the listener is.
	a := c.addressNamed(s.Address())
	name := unixName{string(s.Name), s.File}
	if !c.listens(a) {
		a.name, a.inbound = name, c.addEndpoint(endpoint{role: Inbound, text: a.text})
	}
	c.byName[name] = a
	return a
}

func (c *round) unixDestination(server *address) uint32 {
	if server == nil {
		return unknownEndpoint
	}
	if server.outbound == unknownEndpoint {
		server.outbound = c.addEndpoint(endpoint{
			role: Outbound, text: server.text,
			reported: !strings.HasPrefix(server.text, "unix:@") && !server.owner.Self, database: c.isDatabaseSocket(server.text),
		})
	}
	return server.outbound
}

// addUnaccepted adds the connections in accept queues, which the kernel shows only through their clients.
func (c *round) addUnaccepted(clients map[uint32]unixClient, servers map[uint32]*address) error {
	var queued []*address
	longest := 0
	for name, a := range c.byName {
		if name == a.name && c.listens(a) && a.unaccepted > 0 {
			queued, longest = append(queued, a), max(longest, a.unaccepted)
		}
	}
	add := func(server *address, inode uint32) {
		// A client that has left, or is in another namespace, will have sent its request.
		client, visible := clients[inode]
		c.add(0, server.inbound, socket{state: sockdiag.Established, pair: inode}, carried{})
		c.addActivity(activity{unaccepted: true, unread: client.unread || !visible})
	}
	if longest == 0 || longest > sockdiag.MaxPending {
		for _, server := range queued {
			for range server.unaccepted {
				add(server, 0)
			}
		}
		return nil
	}
	return c.kernel.UnixPending(func(s *sockdiag.Unix) {
		for inode := range s.Pending() {
			if server := c.byName[unixName{string(s.Name), s.File}]; server != nil {
				servers[inode] = server
				add(server, inode)
			}
		}
	})
}
