// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Which TCP sockets are timed.
#pragma once
#include "owners.h"

struct {
	__uint(type, BPF_MAP_TYPE_SK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct connection);
} tcp_connections SEC(".maps");

enum { STRANGER_BITS = 12 };

// Outbound sockets that were found to be of no watched service, as their hash plus the period in which they were.
u32 strangers[1 << STRANGER_BITS];

// as_tcp is for a socket that is known to be TCP's.
static __always_inline struct tcp_sock *as_tcp(struct sock *sk)
{
	return bpf_rdonly_cast ? bpf_rdonly_cast(sk, bpf_core_type_id_kernel(struct tcp_sock)) : bpf_skc_to_tcp_sock(sk);
}

static __always_inline struct connection *connection_of(struct sock *sk)
{
	return sk->sk_bpf_storage ? bpf_sk_storage_get(&tcp_connections, sk, 0, 0) : 0;
}

static struct connection *adopt(struct sock *sk, struct place *place, bool from_start)
{
	struct connection *c = bpf_sk_storage_get(&tcp_connections, sk, 0, BPF_SK_STORAGE_GET_F_CREATE);
	if (c)
		begin(c, place, sk, from_start);
	else
		ADD(dropped, 1);
	return c;
}

static __always_inline void fill_address(struct place *place, struct sock *sk, __be32 v4, struct in6_addr *v6)
{
	if (sk->__sk_common.skc_family == AF_INET) {
		place->address[2] = V4_MAPPED;
		place->address[3] = v4;
	} else {
		bpf_probe_read_kernel(place->address, sizeof place->address, v6);
	}
}

static __always_inline struct place local_end(struct sock *sk)
{
	struct place place = {.kind = PLACE_TCP, .port = sk->__sk_common.skc_num};
	fill_address(&place, sk, sk->__sk_common.skc_rcv_saddr, &sk->__sk_common.skc_v6_rcv_saddr);
	return place;
}

static __always_inline struct place remote_end(struct sock *sk)
{
	struct place place = {.kind = PLACE_TCP, .port = bpf_ntohs(sk->__sk_common.skc_dport)};
	fill_address(&place, sk, sk->__sk_common.skc_daddr, &sk->__sk_common.skc_v6_daddr);
	return place;
}

static bool is_watched_port(struct sock *sk)
{
	u16 port = sk->__sk_common.skc_num;
	return ports[port / 8] & 1 << port % 8;
}

static void start_streams(struct connection *c, struct tcp_sock *tp)
{
	c->received = c->outbound ? tp->rcv_nxt : tp->copied_seq;
	c->written = tp->snd_nxt;
	c->may_encrypt = c->from_start;
	c->spoke = bpf_ktime_get_ns();
}

static __noinline struct connection *adopt_inbound(struct sock *sk, bool from_start)
{
	struct tcp_sock *tp = bpf_skc_to_tcp_sock(sk);
	if (!tp || !is_in_our_network(sk))
		return 0;
	struct place listener = local_end(sk);
	if (!find_listener(&listener))
		return 0;
	struct connection *c = adopt(sk, &listener, from_start);
	if (!c)
		return 0;
	struct place client = remote_end(sk);
	client.service = listener.port;
	c->ignored = bpf_map_lookup_elem(&ours, &client);
	start_streams(c, tp);
	return c;
}

// arriving_at is the connection of a socket that gets data.
static __always_inline struct connection *arriving_at(struct sock *sk)
{
	struct connection *c = connection_of(sk);
	return c || !is_watched_port(sk) || sk->__sk_common.skc_state != TCP_ESTABLISHED ? c : adopt_inbound(sk, false);
}

static __noinline struct connection *adopt_old_outbound(struct sock *sk, struct tcp_sock *tp)
{
	u32 service = is_in_our_network(sk) ? current_service() : 0;
	if (service <= OURSELVES)
		return 0;
	struct place peer = remote_end(sk);
	peer.service = service;
	struct connection *c = adopt(sk, &peer, false);
	if (c)
		start_streams(c, tp);
	return c;
}

// leaving is the connection of a socket that sends a packet. It takes up one that was made before its process was watched.
static __always_inline struct connection *leaving(struct sock *sk)
{
	struct connection *c = connection_of(sk);
	// A packet is the current process's only if that holds the socket's lock.
	if (c || sk->__sk_common.skc_state != TCP_ESTABLISHED || sk->sk_protocol != IPPROTO_TCP || !sk->sk_lock.owned)
		return c;
	// Only a port that connect() chose is marked -1, so an inbound connection is never taken for an outbound one.
	struct tcp_sock *tp = as_tcp(sk);
	u32 *stranger = &strangers[spread(sk->__sk_common.skc_hash, STRANGER_BITS)], mark = sk->__sk_common.skc_hash + period;
	if (!tp || *stranger == mark || tp->inet_conn.icsk_bind_hash->fastreuse != -1)
		return 0;
	*stranger = mark;
	return adopt_old_outbound(sk, tp);
}
