package catalog

func socketSignals() []Signal {
	const listener = "service, listener"
	established := served("pinchpoint_listener_connections", `state="established"`)
	unanswered := served("pinchpoint_listener_unanswered_connections")
	outbound := served("pinchpoint_peer_connections", `state="established"`)
	closeWait := served("pinchpoint_service_close_wait_connections")
	return []Signal{
		{"host:connections_accepted:rate", "Handshakes completed a second.", total(rate("pinchpoint_tcp_passive_opens_total"), "")},
		{"host:handshakes_dropped:rate", "Handshake packets dropped a second. One client may send several.", total(rate("pinchpoint_tcp_listen_drops_total"), "")},
		{"host:listen_overflows:rate", "Handshake packets a second that met a full accept queue.", total(rate("pinchpoint_tcp_listen_overflows_total"), "")},
		{"host:ephemeral_ports:max", "Ephemeral ports in use towards the worst destination.", highest("pinchpoint_ephemeral_ports_in_use", "peer")},
		{"host:ephemeral_ports_limit:min", "Size of the ephemeral port range.", lowest("pinchpoint_ephemeral_ports_limit", "")},

		{"listener:queue_length:max", "Connections that wait to be accepted.", highest(served("pinchpoint_listener_queue_length"), listener)},
		{"listener:queue_length:median", "The same, as a median over the window.", highest(typical(served("pinchpoint_listener_queue_length")), listener)},
		{"listener:queue_limit:max", "Backlog. A full queue holds one more.", highest(served("pinchpoint_listener_queue_limit"), listener)},
		{"listener:drops:rate", "Packets dropped a second. Deferred accept drops one for each healthy connection.", total(rate(served("pinchpoint_listener_drops_total")), listener)},
		{"listener:unread:median", "Connections with a request that the server has not read.", highest(typical(served("pinchpoint_listener_unread_connections")), listener)},
		{"listener:unanswered:median", "Connections whose client awaits an answer.", highest(typical(unanswered), listener)},
		{"listener:oldest_wait_seconds:median", "Age of the oldest unread or unaccepted request.", highest(typical(served("pinchpoint_listener_oldest_wait_seconds")), listener)},
		{"listener:client_rtt_seconds:median", "Round-trip time to active clients.", highest(typical(served("pinchpoint_listener_client_rtt_seconds")), listener)},
		{"listener:retransmits:ratio", "Share of segments sent again.",
			total(rate(served("pinchpoint_listener_retransmitted_segments_total")), listener) + " / (" + total(rate(served("pinchpoint_listener_sent_segments_total")), listener) + " >= 20 * $min_rate)"},

		{"service:inbound_connections:sum", "Established inbound connections.", total(established, "service")},
		{"service:inbound_connections:median", "The same, as a median over the window.", total(typical(established), "service")},
		{"service:inbound_connections:peak", "The same, at its highest in the window.", total(peak(established), "service")},
		{"service:inbound_connections:deriv", "Growth of inbound connections a second.", total("deriv("+established+"[$window])", "service")},
		{"service:active_connections:sum", "Inbound connections that received data in the last few seconds.", total(served("pinchpoint_listener_active_connections"), "service")},
		{"service:unanswered:median", "Those whose client awaits an answer.", total(typical(unanswered), "service")},
		{"service:unanswered:peak", "The same, at its highest in the window.", total(peak(unanswered), "service")},
		{"service:unanswered:min", "The same, at its recent low.", total("min_over_time("+unanswered+"[$history])", "service")},
		{"service:sent_segments:rate", "Segments sent to clients a second.", total(rate(served("pinchpoint_listener_sent_segments_total")), "service")},
		{"service:close_wait:max", "Connections that the far end has closed and the service has not.", highest(closeWait, "service")},
		{"service:close_wait:deriv", "Their growth a second.", highest("deriv("+closeWait+"[$window])", "service")},

		{"peer:connections:sum", "Established outbound connections, by destination.", total(outbound, "service, peer")},
		{"peer:steady_connections:sum", "The same, where their number stays put, as a full pool's does.",
			withPort(total(outbound+" and changes("+outbound+"[$window]) == 0", "service, peer"), "peer")},
		{"peer:processes:max", "Processes that hold connections to the destination.", highest(served("pinchpoint_peer_processes"), "service, peer")},
		{"peer:process_connections:max", "Most connections that one process holds to it.", highest(served("pinchpoint_peer_max_process_connections"), "service, peer")},
	}
}
