// Package capability lets the container image's user hold the capabilities that
// read other users' processes and time their requests.
//
// A runtime gives a user other than root no capability unless the program's file
// permits it. A file that also marks it effective cannot be run at all where the
// container lacks it. So the file only permits, and the program takes up what it got.
package capability

import (
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const wanted = 1<<unix.CAP_SYS_PTRACE | 1<<unix.CAP_DAC_READ_SEARCH | 1<<unix.CAP_BPF | 1<<unix.CAP_PERFMON

// Permit does what `setcap cap_sys_ptrace,cap_dac_read_search,cap_bpf,cap_perfmon+p` does.
func Permit(path string) error {
	// struct vfs_cap_data of linux/capability.h: the revision, then two pairs of
	// permitted and inheritable sets.
	const revision2 = 0x02000000
	data, err := binary.Append(nil, binary.LittleEndian, [5]uint32{revision2, wanted & math.MaxUint32, 0, wanted >> 32})
	if err != nil {
		return err
	}
	return os.NewSyscallError("setxattr", unix.Setxattr(path, "security.capability", data, 0))
}

// Raise makes effective those of the capabilities that the process is permitted.
func Raise() error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return fmt.Errorf("reading capabilities: %w", err)
	}
	before := sets
	sets[0].Effective |= sets[0].Permitted & (wanted & math.MaxUint32)
	sets[1].Effective |= sets[1].Permitted & (wanted >> 32)
	if sets == before {
		return nil
	}
	// Capabilities belong to threads, and a goroutine may run on any.
	if _, _, errno := syscall.AllThreadsSyscall(unix.SYS_CAPSET, uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(&sets[0])), 0); errno != 0 {
		return fmt.Errorf("raising capabilities: %w", errno)
	}
	return nil
}
