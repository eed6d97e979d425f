package verdict

import (
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/pinchpoint/pinchpoint/internal/query"
)

const loadService = "load"

// node is a service on a host. An address that no watched service listens on is a node too.
type node struct{ host, name string }

type listener struct {
	node
	address string
}

// topology is who calls whom, as far as the run's connections show it.
type topology struct {
	listeners []listener
	calls     map[node][]node
}

func newTopology(listeners, calls []query.Series) *topology {
	t := &topology{calls: map[node][]node{}}
	for _, series := range listeners {
		t.listeners = append(t.listeners, listener{node: serviceNode(series.Labels), address: series.Labels["listener"]})
	}
	for _, series := range calls {
		from, to := t.locate(series.Labels), t.resolve(series.Labels["host"], series.Labels["peer"])
		if from != to && !slices.Contains(t.calls[from], to) {
			t.calls[from] = append(t.calls[from], to)
		}
	}
	return t
}

func (t *topology) hosts() []string {
	hosts := []string{}
	for _, l := range t.listeners {
		hosts = append(hosts, l.host)
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// serviceNode keeps apart the listeners whose owners are unknown.
func serviceNode(labels map[string]string) node {
	if labels["service"] == "unknown" {
		return node{labels["host"], labels["listener"]}
	}
	return node{labels["host"], labels["service"]}
}

// locate returns the node that a series is about.
func (t *topology) locate(labels map[string]string) node {
	switch {
	case labels["service"] != "":
		return serviceNode(labels)
	case labels["server"] != "":
		return t.resolve(labels["host"], labels["server"])
	case labels["peer"] != "":
		return t.resolve(labels["host"], labels["peer"])
	}
	return node{host: labels["host"]}
}

// resolve finds who answers when a process on host connects to address.
func (t *topology) resolve(host, address string) node {
	name, port, err := net.SplitHostPort(address)
	if strings.HasPrefix(address, "unix:") || err != nil {
		return t.only(node{host, address}, func(l listener) bool { return l.host == host && l.address == address })
	}
	ip, _ := netip.ParseAddr(name)
	onPort := func(l listener) bool {
		return strings.HasSuffix(l.address, ":"+port) && !strings.HasPrefix(l.address, "unix:")
	}
	anyAddress := func(l listener) bool { return l.address == "0.0.0.0:"+port || l.address == "[::]:"+port }
	if ip.IsLoopback() || ip.IsUnspecified() || name == "localhost" {
		return t.only(node{host, ":" + port},
			func(l listener) bool { return l.host == host && l.address == address },
			func(l listener) bool { return l.host == host && anyAddress(l) },
			func(l listener) bool { return l.host == host && name == "localhost" && onPort(l) })
	}
	// A host's addresses are not known, so a port that one host alone serves is the last resort.
	return t.only(node{name: ":" + port},
		func(l listener) bool { return l.address == address },
		func(l listener) bool { return l.host == name && onPort(l) },
		anyAddress)
}

// only returns the node picked by the first test that picks exactly one.
func (t *topology) only(otherwise node, tests ...func(listener) bool) node {
	for _, test := range tests {
		var picked []node
		for _, l := range t.listeners {
			if test(l) && !slices.Contains(picked, l.node) {
				picked = append(picked, l.node)
			}
		}
		if len(picked) == 1 {
			return picked[0]
		}
	}
	return otherwise
}

// reaches reports whether a request to from can lead to a call to another node.
func (t *topology) reaches(from, to node) bool {
	seen := []node{from}
	for i := 0; i < len(seen); i++ {
		for _, next := range t.calls[seen[i]] {
			if !slices.Contains(seen, next) {
				seen = append(seen, next)
			}
		}
	}
	return slices.Contains(seen[1:], to)
}

// offPath reports whether the load command is seen to call others, and never this node.
func (t *topology) offPath(n node) bool {
	loadSeen := false
	for from := range t.calls {
		if from.name == loadService {
			if n == from || n.name == "" || t.reaches(from, n) {
				return false
			}
			loadSeen = true
		}
	}
	return loadSeen
}
