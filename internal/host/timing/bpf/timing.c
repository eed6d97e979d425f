// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The hooks that stamp and count requests. After a change, run `make bpf`.
#include "tcp.h"
#include "unix.h"

// From Linux 6.3, these two see data arrive and be read, on any socket.

SEC("tp_btf/sk_data_ready")
int arrival(u64 *ctx)
{
	struct sock *sk = (void *)ctx[0];
	if (sk->__sk_common.skc_family == AF_UNIX)
		return unix_arrived(sk);
	struct connection *c = arriving_at(sk);
	struct tcp_sock *tp = c && !c->ignored ? as_tcp(sk) : 0;
	if (tp && (sk->__sk_common.skc_state == TCP_ESTABLISHED || is_behind(c, tp)))
		tcp_arrived(c, tp, tp->rcv_nxt);
	return 0;
}

SEC("tp_btf/sock_recv_length")
int reading(u64 *ctx)
{
	struct sock *sk = (void *)ctx[0];
	int size = ctx[1], flags = ctx[2];
	if (sk->__sk_common.skc_family == AF_UNIX)
		return unix_was_read(sk, size, flags);
	struct connection *c = size > 0 && is_watched_port(sk) ? connection_of(sk) : 0;
	struct tcp_sock *tp = c && !c->ignored ? as_tcp(sk) : 0;
	if (tp)
		tcp_was_read(c, tp);
	return 0;
}

// Before that, these two do so for TCP.

SEC("tp_btf/tcp_probe")
int tcp_arrival(u64 *ctx)
{
	struct sock *sk = (void *)ctx[0];
	struct sk_buff *skb = (void *)ctx[1];
	struct connection *c = arriving_at(sk);
	struct tcp_sock *tp = c && !c->ignored ? as_tcp(sk) : 0;
	if (tp)
		tcp_arrived(c, tp, *(u32 *)CONTROL(skb, tcp_skb_cb, end_seq) - (*CONTROL(skb, tcp_skb_cb, tcp_flags) & TCPHDR_FIN));
	return 0;
}

SEC("tp_btf/tcp_rcv_space_adjust")
int tcp_reading(u64 *ctx)
{
	struct sock *sk = (void *)ctx[0];
	struct connection *c = connection_of(sk);
	struct tcp_sock *tp = c && !c->ignored ? as_tcp(sk) : 0;
	if (!tp)
		return 0;
	if (is_behind(c, tp)) // tcp_probe misses what comes with the handshake, as under TCP_DEFER_ACCEPT
		catch_up(c, tp, tp->rcv_nxt, c->from_start && !c->last_size ? c->spoke : bpf_ktime_get_ns());
	tcp_was_read(c, tp);
	return 0;
}

// A write is stamped before its packet leaves. After that, the answer to it could come first.

SEC("tp_btf/net_dev_queue")
int tcp_sending(u64 *ctx)
{
	struct sock *sk = ((struct sk_buff *)ctx[0])->sk;
	struct connection *c = sk ? leaving(sk) : 0;
	struct tcp_sock *tp = c && !c->ignored ? as_tcp(sk) : 0;
	if (tp)
		tcp_sends(c, sk, tp);
	return 0;
}

SEC("tp_btf/inet_sock_set_state")
int tcp_state(u64 *ctx)
{
	struct sock *sk = (void *)ctx[0];
	struct tcp_sock *tp = bpf_skc_to_tcp_sock(sk);
	if (tp)
		tcp_changes_state(sk, tp, ctx[1], ctx[2]);
	return 0;
}

// The kernel lets only programs under a GPL-compatible licence read its structures.
char LICENSE[] SEC("license") = "Dual MIT/GPL";
