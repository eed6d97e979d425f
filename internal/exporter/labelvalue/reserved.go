// Package labelvalue holds what collectors and the analysis must agree on about the values of
// labels: the reserved ones, how their number is bounded, and when two name the same socket.
package labelvalue

import "strings"

const (
	// Other stands for every value past a label's limit.
	Other = "other"
	// Unknown stands for a value that cannot be seen, such as the service of a hidden process.
	Unknown = "unknown"
	// Load is the service of the load command.
	Load = "load"
)

// Call is the subject of a reading that is missing for a service's calls to a peer.
func Call(service, peer string) string { return service + " to " + peer }

// SplitCall undoes Call.
func SplitCall(subject string) (service, peer string) {
	service, peer, _ = strings.Cut(subject, " to ")
	return service, peer
}

// The readings of pinchpoint_unreadable for times that the kernel withholds, or cannot take.
const (
	RequestTimes = "request_times"
	CallTimes    = "call_times"
	UnixTimes    = "unix_request_times"
)
