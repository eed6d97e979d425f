// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The hooks for TCP. They run under the socket's lock, so a connection's events come one at a time and in order.
#pragma once
#include "owners.h"

struct {
	__uint(type, BPF_MAP_TYPE_SK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct connection);
} tcp_connections SEC(".maps");

// How far a socket's streams have come.
struct streams {
	u32 received, read, written;
	u8 state;
};

static __always_inline struct streams streams_of(struct sock *sk, struct tcp_sock *tp)
{
	return (struct streams){tp->rcv_nxt, tp->copied_seq, tp->write_seq, sk->__sk_common.skc_state};
}

static struct connection *connection_of(struct sock *sk) { return bpf_sk_storage_get(&tcp_connections, sk, 0, 0); }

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
	c->received = tp->rcv_nxt;
	c->written = tp->write_seq;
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

static void take_received(struct connection *c, u32 read, u32 end, u64 now)
{
	u32 size = end - c->received, unread = c->received - read;
	c->received = end;
	struct totals *t = totals_of(c);
	if (t)
		take_data(c, t, true, size, unread, now);
}

// catch_up takes data that did not pass tcp_probe: what came with the handshake, as under
// TCP_DEFER_ACCEPT, or after a half-close. A single step of the stream may be a FIN.
static __noinline void catch_up(struct connection *c, struct streams *s)
{
	if ((s32)(s->received - c->received) > 1)
		take_received(c, s->read, s->received, c->from_start && !c->last_size ? c->spoke : bpf_ktime_get_ns());
}

static __noinline void take_written(struct connection *c, struct streams *s)
{
	u32 size = s->written - c->written;
	if (!size || (s->state != TCP_ESTABLISHED && s->state != TCP_CLOSE_WAIT)) // our FIN is a step of the stream too
		return;
	c->written = s->written;
	struct totals *t = totals_of(c);
	if (t)
		take_data(c, t, false, size, s->received - s->read, bpf_ktime_get_ns());
}

// note_unsent is for a packet that finds written data still held back. No hook saw the write,
// so it is taken to have followed the one before at once.
static __noinline void note_unsent(struct connection *c, struct streams *s)
{
	u64 now = bpf_ktime_get_ns();
	struct totals *t = totals_of(c);
	if (t && c->client_spoke_last == c->outbound && (c->serving || c->phase == ASKED)) {
		ADD(t->unsent, since(c->spoke, now));
		*(c->outbound ? &c->asked_size : &c->answer_size) += s->written - c->written;
		c->written = s->written;
		c->spoke = now;
	}
	take_written(c, s);
}

SEC("tp_btf/tcp_probe")
int tcp_arrival(u64 *ctx)
{
	struct sock *sk = (void *)ctx[0];
	struct sk_buff *skb = (void *)ctx[1];
	struct connection *c = connection_of(sk);
	if (!c && is_watched_port(sk))
		c = adopt_inbound(sk, false);
	if (!c || c->ignored)
		return 0;
	struct tcp_sock *tp = bpf_skc_to_tcp_sock(sk);
	if (!tp)
		return 0;
	struct streams s = streams_of(sk, tp);
	if (s.written != tp->snd_nxt)
		note_unsent(c, &s);
	u32 end = *(u32 *)CONTROL(skb, tcp_skb_cb, end_seq) - (*CONTROL(skb, tcp_skb_cb, tcp_flags) & TCPHDR_FIN);
	if ((s32)(end - c->received) > 0)
		take_received(c, s.read, end, bpf_ktime_get_ns());
	return 0;
}

SEC("tp_btf/tcp_rcv_space_adjust")
int tcp_read(u64 *ctx)
{
	struct sock *sk = (void *)ctx[0];
	struct connection *c = connection_of(sk);
	struct tcp_sock *tp = c && !c->ignored ? bpf_skc_to_tcp_sock(sk) : 0;
	if (!tp)
		return 0;
	struct streams s = streams_of(sk, tp);
	catch_up(c, &s);
	if (c->outbound)
		confirm_owner(c);
	else if (c->received - s.read < c->asked_size) // a peek takes nothing
		note_read(c);
	return 0;
}

// adopt_old_outbound takes up a connection that was made before its process was watched. A packet is
// the current process's only if that holds the socket's lock. Only a port that connect() chose is
// marked -1, so an inbound connection is never taken for an outbound one.
static __noinline struct connection *adopt_old_outbound(struct sock *sk)
{
	if (sk->__sk_common.skc_state != TCP_ESTABLISHED || sk->sk_protocol != IPPROTO_TCP || !sk->sk_lock.owned || !is_in_our_network(sk))
		return 0;
	u32 service = current_service();
	struct tcp_sock *tp = (void *)sk;
	if (service <= OURSELVES || BPF_CORE_READ(tp, inet_conn.icsk_bind_hash, fastreuse) != -1)
		return 0;
	struct place peer = remote_end(sk);
	peer.service = service;
	struct connection *c = adopt(sk, &peer, false);
	if (c) {
		c->received = BPF_CORE_READ(tp, rcv_nxt);
		c->written = BPF_CORE_READ(tp, snd_nxt);
	}
	return c;
}

SEC("tp_btf/net_dev_queue")
int tcp_write(u64 *ctx)
{
	struct sock *sk = ((struct sk_buff *)ctx[0])->sk;
	struct connection *c = sk ? connection_of(sk) ?: adopt_old_outbound(sk) : 0;
	if (!c || c->ignored || sk->__sk_common.skc_state == TCP_SYN_SENT)
		return 0;
	// Newer kernels do not cast a packet's socket, so its fields are copied.
	struct tcp_sock *tp = (void *)sk;
	struct streams s = {BPF_CORE_READ(tp, rcv_nxt), BPF_CORE_READ(tp, copied_seq), BPF_CORE_READ(tp, write_seq), sk->__sk_common.skc_state};
	catch_up(c, &s);
	take_written(c, &s);
	return 0;
}

static void note_connected(struct connection *c, struct tcp_sock *tp)
{
	start_streams(c, tp);
	struct totals *t = totals_of(c);
	if (t) {
		ADD(t->opened, 1);
		ADD(t->setup, since(c->set_up, c->spoke));
		c->set_up = c->spoke;
	}
}

static void note_closing(struct connection *c, struct sock *sk, struct tcp_sock *tp, int state)
{
	struct streams s = streams_of(sk, tp);
	catch_up(c, &s);
	take_written(c, &s);
	if (c->phase == IDLE && !c->began_large) {
		c->serving = false;
		return;
	}
	// A client that shuts its side right behind its request still waits for the answer.
	u64 now = bpf_ktime_get_ns();
	bool by_client = state == (c->outbound ? TCP_FIN_WAIT1 : TCP_CLOSE_WAIT);
	if (by_client && c->phase == ASKED && since(c->spoke, now) <= PAUSE)
		return;
	struct totals *t = totals_of(c);
	if (t) {
		note_ending(c, t, may_be_alert(c->last_size));
		hang_up(c, t, now);
	}
}

static void note_ours(struct sock *sk, int state)
{
	u8 present = 1;
	struct place client = local_end(sk);
	client.service = bpf_ntohs(sk->__sk_common.skc_dport);
	if (state == TCP_ESTABLISHED)
		bpf_map_update_elem(&ours, &client, &present, BPF_ANY);
	else
		bpf_map_delete_elem(&ours, &client);
}

SEC("tp_btf/inet_sock_set_state")
int tcp_state(u64 *ctx)
{
	struct sock *sk = (void *)ctx[0];
	int old = ctx[1], state = ctx[2];
	struct tcp_sock *tp = bpf_skc_to_tcp_sock(sk);
	if (!tp)
		return 0;
	struct connection *c;
	if (state == TCP_SYN_SENT) {
		struct place peer = remote_end(sk);
		if (is_in_our_network(sk) && (peer.service = current_service() ?: inherited_service()) && (c = adopt(sk, &peer, true)))
			c->set_up = bpf_ktime_get_ns();
	} else if (!(c = connection_of(sk))) {
		if (old == TCP_SYN_RECV && state == TCP_ESTABLISHED && is_watched_port(sk))
			adopt_inbound(sk, true);
	} else if (c->ignored) {
		if (c->outbound)
			note_ours(sk, state);
	} else if (state == TCP_ESTABLISHED) {
		note_connected(c, tp);
	} else if (old != TCP_SYN_SENT && (state == TCP_FIN_WAIT1 || state == TCP_CLOSE_WAIT || state == TCP_LAST_ACK || state == TCP_CLOSE)) {
		note_closing(c, sk, tp, state);
	}
	return 0;
}
