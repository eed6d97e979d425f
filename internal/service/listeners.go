package service

import (
	"errors"
	"io/fs"
	"maps"
	"path"
	"strconv"
	"strings"

	"github.com/pinchpoint/pinchpoint/internal/sockdiag"
)

// listener is a listening socket.
type listener struct {
	address string
	// port is 0 for a unix socket.
	port     uint16
	cgroupID uint64
	// network is 0 for our own namespace.
	network uint64
	listed  uint64

	// holders is the highest processes that hold the socket.
	holders []*process
	// searched is how deeply every candidate has been looked into, in vain.
	searched depth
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
		l.listed = d.listing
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
