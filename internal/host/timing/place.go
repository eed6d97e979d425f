package timing

import (
	"encoding/binary"
	"net/netip"

	"github.com/pinchpoint/pinchpoint/internal/host/socket"
)

// From bpf/maps.h.
const (
	placeTCP, placeFile, placeAbstract = 1, 2, 3
	loginPostgres                      = 1
	ourselves                          = 1
)

// placeOf is the kernel's key for a listener, as bpf/tcp.h and bpf/unix.h make it.
func placeOf(bound socket.Binding) kernelPlace {
	var address [16]byte
	place := kernelPlace{Kind: placeTCP, Port: bound.TCP.Port()}
	switch {
	case bound.TCP.IsValid():
		address = bound.TCP.Addr().As16()
	case bound.File.Inode != 0:
		return kernelPlace{Kind: placeFile, Address: [4]uint32{bound.File.Inode, bound.File.Device}}
	default:
		place.Kind, place.Port = placeAbstract, uint16(len(bound.Name))
		copy(address[:], bound.Name[max(0, len(bound.Name)-len(address)):])
	}
	for i := range place.Address {
		place.Address[i] = binary.NativeEndian.Uint32(address[4*i:])
	}
	return place
}

func (p kernelPlace) tcpAddress() netip.AddrPort {
	var address [16]byte
	for i, word := range p.Address {
		binary.NativeEndian.PutUint32(address[4*i:], word)
	}
	return netip.AddrPortFrom(netip.AddrFrom16(address).Unmap(), p.Port)
}
