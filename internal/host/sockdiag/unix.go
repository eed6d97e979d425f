package sockdiag

import (
	"bytes"
	"encoding/binary"
	"iter"

	"golang.org/x/sys/unix"
)

// From linux/unix_diag.h.
const (
	unixRequestBytes = 24
	unixMessageBytes = 16

	showName    = 0x01
	showFile    = 0x02
	showPeer    = 0x04
	showPending = 0x08
	showQueues  = 0x10
	showUID     = 0x40

	attributeName    = 0
	attributeFile    = 1
	attributePeer    = 2
	attributePending = 3
	attributeQueues  = 4
	attributeUID     = 7
)

// MaxPending is the longest accept queue that UnixPending can list, since it has to fit one datagram.
const MaxPending = bufferBytes/4 - 512

// Unix is one unix socket of a type that has connections.
type Unix struct {
	// Name is the bound path. The sockets that a listener accepts share its Name.
	Name []byte
	// Bound is the socket's file. File is the same, but set only with a relative Name, which alone does not tell which file is meant.
	Bound, File File
	// Peer is the inode of the other end, or 0 before accept and after that end has closed.
	Inode, Peer uint32
	UID         uint32
	// For a listener these are the accept queue and the backlog. Otherwise
	// they are above 0 when this end, or the other, has unread bytes.
	ReadQueue, WriteQueue uint32

	pending []byte
}

// File identifies a socket's file.
type File struct{ Inode, Device uint32 }

// Address is "unix:/path", or "unix:@name" in the abstract namespace.
func (s *Unix) Address() string {
	name := bytes.TrimRight(s.Name, "\x00")
	return "unix:" + string(bytes.ReplaceAll(name, []byte{0}, []byte{'@'}))
}

// Pending yields the inode of each client in the accept queue, or 0 for one that has left.
func (s *Unix) Pending() iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		for offset := 0; offset+4 <= len(s.pending); offset += 4 {
			if !yield(u32(s.pending, offset)) {
				return
			}
		}
	}
}

// UnixListeners visits every listening socket. The argument is valid only during the call.
func (c *Conn) UnixListeners(visit func(*Unix)) error {
	return c.dumpUnix(listening, showName|showFile|showQueues, visit)
}

// UnixPending visits every listening socket with its Pending clients.
func (c *Conn) UnixPending(visit func(*Unix)) error {
	return c.dumpUnix(listening, showName|showFile|showPending, visit)
}

// UnixConnections visits every connected socket but those that wait to be accepted.
func (c *Conn) UnixConnections(visit func(*Unix)) error {
	return c.dumpUnix(1<<Established, showName|showFile|showPeer|showQueues|showUID, visit)
}

func (c *Conn) dumpUnix(states, show uint32, visit func(*Unix)) error {
	var request [unix.SizeofNlMsghdr + unixRequestBytes]byte
	body := request[unix.SizeofNlMsghdr:]
	body[0] = unix.AF_UNIX
	binary.NativeEndian.PutUint32(body[4:], states)
	binary.NativeEndian.PutUint32(body[12:], show)
	var socket Unix
	return c.dump(unix.SOCK_DIAG_BY_FAMILY, request[:], func(message []byte) error {
		err := socket.decode(message)
		if err == nil && message[1] != unix.SOCK_DGRAM {
			visit(&socket)
		}
		return err
	})
}

// decode reads a struct unix_diag_msg and its attributes.
func (s *Unix) decode(message []byte) error {
	if len(message) < unixMessageBytes {
		return errMalformed
	}
	*s = Unix{Inode: u32(message, 4)}
	for attributes := message[unixMessageBytes:]; len(attributes) > 0; {
		kind, value, rest, err := nextAttribute(attributes)
		if err != nil {
			return err
		}
		switch kind {
		case attributeName:
			s.Name = value
		case attributeFile: // the name comes first
			if s.Bound = (File{Inode: u32(value, 0), Device: u32(value, 4)}); !bytes.HasPrefix(s.Name, []byte("/")) {
				s.File = s.Bound
			}
		case attributePeer:
			s.Peer = u32(value, 0)
		case attributePending:
			s.pending = value
		case attributeQueues:
			s.ReadQueue, s.WriteQueue = u32(value, 0), u32(value, 4)
		case attributeUID:
			s.UID = u32(value, 0)
		}
		attributes = rest
	}
	return nil
}
