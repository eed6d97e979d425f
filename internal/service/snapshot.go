// Package service groups a host's processes into services: what a person would restart.
package service

// LoadName is the service that holds the load command of `pinchpoint run`.
const LoadName = "load"

// Process identifies a process. A PID alone does not, since PIDs are reused.
type Process struct {
	PID, ParentPID int
	// StartTicks is the start time in clock ticks since boot.
	StartTicks uint64
	// UID is the effective user.
	UID  uint32
	Comm string
}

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

// Snapshot is the host's services at one instant. It never changes once returned.
type Snapshot struct {
	// Services is sorted by name.
	Services []Service
	// Processes is every visible user-space process, watched or not.
	Processes []Process
	// Restricted is set when /proc hides other users' processes.
	Restricted bool
}
