// Package socket counts the sockets of a network namespace and finds their owners.
package socket

// Role is a socket's part in a conversation.
type Role uint8

// The zero Role is that of a socket that the census does not know.
const (
	Unknown Role = iota
	Listening
	Inbound
	Outbound
)

// Listener is one listening address. SO_REUSEPORT members are one Listener.
type Listener struct {
	// Address is "127.0.0.1:8080", "[::]:80" or "unix:/path".
	Address string
	// Service is empty when no watched service is known to hold it.
	Service string
	// Queued and Backlog are those of the fullest member.
	Queued, Backlog int
}

// Census is the namespace's sockets at one instant. It never changes once returned.
type Census struct {
	Listeners []Listener

	endpoints map[uint64]Endpoint
}

// Endpoint says what a socket is connected to.
type Endpoint struct {
	Role Role
	// Address is the peer of an outbound socket, and the listener of any other.
	Address string
}

// Endpoint looks a socket up by its inode.
func (c *Census) Endpoint(inode uint64) Endpoint { return c.endpoints[inode] }
