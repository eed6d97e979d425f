// SPDX-License-Identifier: MIT OR GPL-2.0-only
// What the hooks do for TCP. Arrivals, writes and closes come under the socket's lock, so one at a time and in order.
#pragma once
#include "tcp_owners.h"

// tcp_arrived is for data up to a place in the stream.
static __always_inline void tcp_arrived(struct connection *c, struct tcp_sock *tp, u32 end)
{
	u32 size = end - c->received, unread = c->received - tp->copied_seq;
	if ((s32)size > 0) {
		c->received = end;
		take_data(c, true, size, unread, bpf_ktime_get_ns());
	}
}

// catch_up takes data whose arrival no hook has seen yet.
static void catch_up(struct connection *c, struct tcp_sock *tp, u32 end, u64 arrived)
{
	take_data_by_call(c, true, end - c->received, c->received - tp->copied_seq, arrived);
	c->received = end;
}

// is_behind allows for one step of the stream, which may be a FIN.
static __always_inline bool is_behind(struct connection *c, struct tcp_sock *tp) { return (s32)(tp->rcv_nxt - c->received) > 1; }

static __always_inline void tcp_was_read(struct connection *c, struct tcp_sock *tp)
{
	if (!c->outbound && c->received - tp->copied_seq < c->asked_size) // a peek takes nothing
		note_read(c);
}

// newly_written is how much has been written since it was last asked.
static __always_inline u32 newly_written(struct connection *c, struct sock *sk, struct tcp_sock *tp)
{
	u8 state = sk->__sk_common.skc_state;
	if (state != TCP_ESTABLISHED && state != TCP_CLOSE_WAIT) // our SYN and FIN are steps of the stream too
		return 0;
	u32 size = tp->write_seq - c->written;
	c->written = tp->write_seq;
	return size;
}

// note_unsent is for the rest of a message that goes out later than its write. No hook saw
// that write, so it is taken to have followed the one before at once.
static __noinline void note_unsent(struct connection *c, struct sock *sk, struct tcp_sock *tp)
{
	struct totals *t = totals_of(c);
	if (!t || c->client_spoke_last != c->outbound || (!c->serving && c->phase != ASKED))
		return;
	u64 now = bpf_ktime_get_ns();
	ADD(t->unsent, since(c->spoke, now));
	*(c->outbound ? &c->asked_size : &c->answer_size) += newly_written(c, sk, tp);
	c->spoke = now;
}

// tcp_sends is for a packet that is about to leave.
static __always_inline void tcp_sends(struct connection *c, struct sock *sk, struct tcp_sock *tp)
{
	if (sk->__sk_common.skc_state == TCP_SYN_SENT)
		return;
	if (is_behind(c, tp)) // this is its acknowledgement
		catch_up(c, tp, tp->rcv_nxt, bpf_ktime_get_ns());
	if (sk->sk_lock.owned)
		confirm_owner(c);
	else if (tp->write_seq != tp->snd_nxt) // an acknowledgement or a timer let it go
		note_unsent(c, sk, tp);
	u32 size = newly_written(c, sk, tp);
	if (size)
		take_data(c, false, size, tp->rcv_nxt - tp->copied_seq, bpf_ktime_get_ns());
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
	if (is_behind(c, tp))
		catch_up(c, tp, tp->rcv_nxt - (state == TCP_CLOSE_WAIT), bpf_ktime_get_ns());
	u32 size = newly_written(c, sk, tp), unread = c->received - tp->copied_seq;
	if (size)
		take_data_by_call(c, false, size, unread, bpf_ktime_get_ns());
	c->received = tp->rcv_nxt;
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
		learn(c, t, may_be_alert(c->last_size));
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

static __always_inline void tcp_changes_state(struct sock *sk, struct tcp_sock *tp, int old, int state)
{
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
}
