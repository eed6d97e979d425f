// Package service groups a host's processes into services: what a person would restart.
package service

import "cmp"

// Process is a process as it was last read.
type Process struct {
	PID, ParentPID int
	// StartTicks is the start time in clock ticks since boot.
	StartTicks uint64
	// UID is the effective user.
	UID  uint32
	Comm string
	// survivor is set once the main thread has exited.
	survivor int
}

// LiveTID is the thread whose folder in /proc shows the process's descriptors, memory and namespaces.
func (p Process) LiveTID() int { return cmp.Or(p.survivor, p.PID) }

// ID identifies a process, which a PID alone does not, since PIDs are reused.
// It stays the same through changes of name, user and parent.
type ID struct {
	PID        int
	StartTicks uint64
}

// ID returns what tells the process from any other, past or present.
func (p Process) ID() ID { return ID{p.PID, p.StartTicks} }

// Service is a group of processes under a name that survives a restart.
type Service struct {
	Name string
	// Unit is the systemd unit, if the service is one.
	Unit string
	// Named is set when a flag asked for the service.
	Named bool
	// Members is oldest first, so Members[0] is the root. It is empty while the service is down.
	Members []Process
	// Restarts counts the times that the root was replaced. A reload is not one.
	Restarts int
	// OtherNetwork is set when the service lives in another network namespace.
	OtherNetwork bool
}

// StartsOthers reports whether the service's children are other people's programs, as sshd's are.
func (s Service) StartsOthers() bool { return len(s.Members) > 0 && isHost(s.Members[0].Comm) }

// Snapshot is the host's services at one instant. It never changes once returned.
type Snapshot struct {
	// Services is sorted by name.
	Services []Service
	// Processes is every visible user-space process, watched or not.
	Processes []Process
	// Restricted is set when /proc hides other users' processes.
	Restricted bool
	// Listeners gives the owner of each listening socket, by its inode.
	Listeners map[uint32]Owner
	// Unmatched is the unit patterns that have matched nothing so far.
	Unmatched []string
	// Self is our own process, which is in no service and not in Processes.
	Self Process
}

// Owner says whose a listening socket is. With no field set, it is of no watched service.
type Owner struct {
	Service string
	// Self is set for our own listener.
	Self bool
	// Unknown is set when no process that we may look into holds the socket.
	Unknown bool
	// Address is set for a unix socket that was bound to a relative path, and has the full one.
	Address string
}
