package collector

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/pinchpoint/pinchpoint/internal/exporter/labelvalue"
	"github.com/pinchpoint/pinchpoint/internal/host/proc"
	"github.com/pinchpoint/pinchpoint/internal/host/sockdiag"
	"github.com/pinchpoint/pinchpoint/internal/host/socket"
)

// Sockets reports listeners, connections and the namespace's TCP counters.
type Sockets struct {
	declared
	sockets, passiveOpens, listenDrops, listenOverflows, sent, retransmitted *Metric
	portsInUse, portsLimit, closeWait                                        *Metric
	peerConnections, peerProcesses, peerMost                                 *Metric
	listener                                                                 listenerMetrics

	host             Shared
	files            *proc.Files
	listeners, peers addressLabels
	// overflow is the last counters of the listeners under labelvalue.Other, and overflowTotal each service's sum of their increases.
	overflow, overflowTotal map[string]listenerCounters
}

type listenerMetrics struct {
	length, limit, drops, connections, active, unanswered, unread, oldestWait, rtt, sent, retransmitted *Metric
}

type listenerCounters struct{ drops, sent, retransmitted uint64 }

// NewSockets returns the "sockets" collector.
func NewSockets(host Shared, procFS *proc.FS) *Sockets {
	c := &Sockets{
		host: host, files: procFS.Files(), overflowTotal: map[string]listenerCounters{},
		listeners: newAddressLabels(), peers: newAddressLabels(),
	}
	c.sockets = c.gauge("tcp_sockets", "TCP sockets in the network namespace, IPv4 and IPv6.", "state")
	c.passiveOpens = c.counter("tcp_passive_opens_total", "Inbound connections that completed their handshake, in the whole network namespace.")
	c.listenDrops = c.counter("tcp_listen_drops_total", "Handshake packets that listeners dropped, for any cause. One client that retries counts several times.")
	c.listenOverflows = c.counter("tcp_listen_overflows_total", "Handshake packets that met a full accept queue. They are part of tcp_listen_drops_total.")
	c.sent = c.counter("tcp_sent_segments_total", "TCP segments sent in the network namespace, without retransmissions.")
	c.retransmitted = c.counter("tcp_retransmitted_segments_total", "TCP segments sent again in the network namespace.")
	c.portsInUse = c.gauge("ephemeral_ports_in_use", "Local ports that a new connection to the peer could not use, for the peer that has the most.", "peer")
	c.portsLimit = c.gauge("ephemeral_ports_limit", "Size of net.ipv4.ip_local_port_range: the most connections from one address to one peer.")
	c.closeWait = c.gauge("service_close_wait_connections", "Connections, inbound or outbound, that the other end has closed and the service still holds.", "service")
	c.peerConnections = c.gauge("peer_connections", "Outbound connections that the service holds, by destination.", "service", "peer", "state")
	c.peerProcesses = c.gauge("peer_processes", "Processes of the service that hold a connection to the peer.", "service", "peer").mergedByMax()
	c.peerMost = c.gauge("peer_max_process_connections", "Most connections to the peer that one process of the service holds.", "service", "peer").mergedByMax()
	labels := []string{"service", "listener"}
	c.listener = listenerMetrics{
		length:        c.gauge("listener_queue_length", "Connections that wait to be accepted, at the fullest SO_REUSEPORT member. A full queue is one above its limit.", labels...),
		limit:         c.gauge("listener_queue_limit", "Backlog of the listener, after the cap of net.core.somaxconn.", labels...),
		drops:         c.counter("listener_drops_total", "Handshake packets that the TCP listener dropped. Under TCP_DEFER_ACCEPT each healthy connection adds one.", labels...),
		connections:   c.gauge("listener_connections", "Inbound connections, accepted or not.", "service", "listener", "state"),
		active:        c.gauge("listener_active_connections", fmt.Sprintf("Established TCP connections that received data in the last %v.", socket.ActiveWindow), labels...),
		unanswered:    c.gauge("listener_unanswered_connections", "Active connections on which the client sent data last: an estimate of the requests under way, read or not. It can miss those that take under 40 ms.", labels...),
		unread:        c.gauge("listener_unread_connections", "Inbound connections, accepted or not, with bytes that the server has not read.", labels...),
		oldestWait:    c.gauge("listener_oldest_wait_seconds", "Longest time since data arrived on a TCP connection that is unread or unaccepted. 0 when there is none.", labels...).mergedByMax(),
		rtt:           c.gauge("listener_client_rtt_seconds", "Mean network round-trip time of the active connections. Left out when there is none.", labels...).mergedByMax(),
		sent:          c.counter("listener_sent_segments_total", "TCP segments sent to clients, retransmissions included, on the connections that were open at a scrape.", labels...),
		retransmitted: c.counter("listener_retransmitted_segments_total", "TCP segments sent to clients again, on the connections that were open at a scrape.", labels...),
	}
	return c
}

// Run implements Runner. The first census reads every descriptor and finds the
// clients of databases, so it is taken before the first scrape.
func (c *Sockets) Run(ctx context.Context, ready func()) {
	_, _ = c.host.Sockets.Get(ctx) // a failure comes again in Collect
	ready()
}

// Collect implements Collector.
func (c *Sockets) Collect(ctx context.Context, sink *Sink) error {
	if err := cmp.Or(
		c.collectCounters(sink, "self/net/snmp", "Tcp", map[string]*Metric{"PassiveOpens": c.passiveOpens, "OutSegs": c.sent, "RetransSegs": c.retransmitted}),
		c.collectCounters(sink, "self/net/netstat", "TcpExt", map[string]*Metric{"ListenDrops": c.listenDrops, "ListenOverflows": c.listenOverflows}),
	); err != nil {
		sink.Missing(Gap{Reading: "tcp_counters", Cause: err.Error(), Fix: "check --path.procfs, and remove ProcSubset=pid from the unit"})
	}
	census, err := c.host.Sockets.Get(ctx)
	if err != nil {
		return withNetlinkFix(err)
	}
	for state := sockdiag.Established; int(state) < sockdiag.StateCount; state++ {
		if state != sockdiag.Close {
			sink.Add(c.sockets, float64(census.TCP[state]), state.String())
		}
	}
	if census.NoUnix {
		sink.Missing(Gap{Reading: "unix_sockets", Cause: "the kernel cannot list unix sockets", Fix: "run `modprobe unix_diag`"})
	}
	c.collectPorts(sink, census.Ports)
	c.collectListeners(sink, census)
	c.collectPeers(sink, census)
	return nil
}

// collectCounters reads a file of one protocol's counters, which are given by the kernel's names for them.
func (c *Sockets) collectCounters(sink *Sink, file, protocol string, counters map[string]*Metric) error {
	text, err := c.files.Read(file)
	for name, metric := range counters {
		if value, found := proc.ProtocolCounter(text, protocol, name); found {
			sink.Add(metric, value)
		}
	}
	return err
}

func (c *Sockets) collectPorts(sink *Sink, ports socket.Ports) {
	if ports.Err != nil {
		sink.Missing(Gap{Reading: "ephemeral_ports", Cause: ports.Err.Error(), Fix: "remove ProcSubset=pid from the unit"})
		return
	}
	sink.Add(c.portsLimit, float64(ports.Limit))
	if ports.Peer != "" {
		sink.Add(c.portsInUse, float64(ports.InUse), ports.Peer)
	}
}

func (c *Sockets) collectListeners(sink *Sink, census *socket.Census) {
	c.listeners.begin(time.Now())
	overflow := map[string][]socket.Listener{}
	unowned := 0
	for _, l := range census.Listeners {
		if l.Service == "" && l.OwnerUnknown {
			l.Service = labelvalue.Unknown
			unowned++
		}
		if l.Service == "" {
			continue
		}
		if c.listeners.admit(l.Service, l.Address) == labelvalue.Other {
			overflow[l.Service] = append(overflow[l.Service], l)
			continue
		}
		c.listener.emit(sink, &l)
		if sink.Explaining() {
			sink.Found(describeListener(&l))
		}
	}
	c.collectOverflow(sink, overflow)
	if unowned > 0 && !census.Restricted { // the services collector gives the one hint for that
		sink.Missing(Gap{
			Reading: "listener_owners",
			Cause:   `some listeners are held by processes that we may not look into or cannot see, so they are under service="unknown"`,
			Fix:     grantProcAccess + ", and share the services' PID namespace; without that, --unit and --process still find their processes",
		})
	}
}

func describeListener(l *socket.Listener) string {
	owner := l.Service
	if owner == labelvalue.Unknown {
		owner = "a hidden process"
	}
	return fmt.Sprintf("%s listens on %s, backlog %d", owner, l.Address, l.Backlog)
}

// collectOverflow reports each service's listeners past the bound as one. Its
// queue is the fullest, and its counters do not fall when one of them closes.
func (c *Sockets) collectOverflow(sink *Sink, overflow map[string][]socket.Listener) {
	last, totals := map[string]listenerCounters{}, map[string]listenerCounters{}
	for name, listeners := range overflow {
		sum, total := socket.Listener{Service: name, Address: labelvalue.Other}, c.overflowTotal[name]
		for _, l := range listeners {
			sum.Merge(&l)
			last[l.Address] = listenerCounters{l.Drops, l.Sent, l.Retransmitted}
			if before, ok := c.overflow[l.Address]; ok {
				total.drops += l.Drops - min(before.drops, l.Drops)
				total.sent += l.Sent - min(before.sent, l.Sent)
				total.retransmitted += l.Retransmitted - min(before.retransmitted, l.Retransmitted)
			}
		}
		totals[name], sum.Drops, sum.Sent, sum.Retransmitted = total, total.drops, total.sent, total.retransmitted
		c.listener.emit(sink, &sum)
	}
	c.overflow, c.overflowTotal = last, totals
}

func (m *listenerMetrics) emit(sink *Sink, l *socket.Listener) {
	add := func(metric *Metric, value float64) { sink.Add(metric, value, l.Service, l.Address) }
	add(m.length, float64(l.Queued))
	add(m.limit, float64(l.Backlog))
	add(m.unread, float64(l.Unread))
	for state, count := range l.Connections {
		if state := sockdiag.State(state); count > 0 || state == sockdiag.Established || state == sockdiag.CloseWait {
			sink.Add(m.connections, float64(count), l.Service, l.Address, state.String())
		}
	}
	if !l.TCP {
		return
	}
	add(m.drops, float64(l.Drops))
	add(m.active, float64(l.Active))
	add(m.unanswered, float64(l.Unanswered))
	add(m.oldestWait, l.OldestWait.Seconds())
	add(m.sent, float64(l.Sent))
	add(m.retransmitted, float64(l.Retransmitted))
	if l.Active > 0 {
		add(m.rtt, l.TotalRTT.Seconds()/float64(l.Active))
	}
}

func (c *Sockets) collectPeers(sink *Sink, census *socket.Census) {
	for _, held := range census.Holdings {
		if held.CloseWaitKnown {
			sink.Add(c.closeWait, float64(held.CloseWait), held.Service)
		}
		if held.Denied {
			sink.Missing(Gap{Reading: "peer_connections", Subject: held.Service, Cause: "its descriptors cannot be read", Fix: grantProcAccess})
		}
	}
	c.peers.begin(time.Now())
	// Free places go to the peers with the most connections.
	peers := slices.Clone(census.Peers)
	slices.SortFunc(peers, func(a, b socket.Peer) int { return b.Connections.Total() - a.Connections.Total() })
	for _, peer := range peers {
		label := peer.Address
		if !peer.Database {
			label = c.peers.admit(peer.Service, peer.Address)
		}
		for state, count := range peer.Connections {
			if count > 0 {
				sink.Add(c.peerConnections, float64(count), peer.Service, label, sockdiag.State(state).String())
			}
		}
		sink.Add(c.peerProcesses, float64(peer.Processes), peer.Service, label)
		sink.Add(c.peerMost, float64(peer.MostInProcess), peer.Service, label)
		if sink.Explaining() && label != labelvalue.Other {
			sink.Found(fmt.Sprintf("%s connects to %s (connections: %d, processes: %d)", peer.Service, label, peer.Connections.Total(), peer.Processes))
		}
	}
}
