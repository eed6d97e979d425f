// SPDX-License-Identifier: MIT OR GPL-2.0-only
// What the hooks do for unix sockets. One socket's arrival is the other's write.
#pragma once
#include "owners.h"

// One end of a connection. Both go by the client's socket.
struct end {
	u64 socket, outbound;
};

// A hook may keep nothing in the socket at the other end, so these have a table. Go takes out those that have closed.
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 32768);
	__type(key, struct end);
	__type(value, struct connection);
} unix_connections SEC(".maps");

struct connection blank;

// The size that stands for a message that was read before we saw it. It means nothing in sizes.h.
enum { UNSEEN_SIZE = 100 };

// A socket that a listener accepted shares its name, and a client has none.
struct pair {
	struct sock *client, *server;
	u32 inode;
	// The hook's socket is the server's.
	bool at_server;
};

static __always_inline bool pair_up(struct sock *sk, struct pair *pair)
{
	if (sk->sk_type == SOCK_DGRAM)
		return false;
	struct unix_sock *u = bpf_skc_to_unix_sock(sk);
	if (!u || !u->peer || !is_in_our_network(sk))
		return false;
	pair->at_server = u->addr;
	pair->server = pair->at_server ? sk : u->peer;
	pair->client = pair->at_server ? u->peer : sk;
	struct unix_sock *server = (void *)pair->server;
	if (!BPF_CORE_READ(server, addr))
		return false;
	pair->inode = pair->client->sk_socket->file->f_inode->i_ino; // 0 once it has closed
	return true;
}

static __always_inline struct place place_of(struct unix_sock *server)
{
	struct place place = {.kind = PLACE_FILE};
	struct dentry *file = BPF_CORE_READ(server, path.dentry);
	if (file) {
		place.address[0] = BPF_CORE_READ(file, d_inode, i_ino);
		place.address[1] = BPF_CORE_READ(file, d_sb, s_dev);
		return place;
	}
	struct unix_address *name = BPF_CORE_READ(server, addr);
	u32 length = BPF_CORE_READ(name, len) - sizeof(u16), size = length < sizeof place.address ? length : sizeof place.address;
	place.kind = PLACE_ABSTRACT;
	place.port = length;
	bpf_probe_read_kernel(place.address, size, (void *)name->name + sizeof(u16) + length - size);
	return place;
}

// end_of returns what is known of one end. A closed socket's memory goes to the next, so the inode must agree.
static __noinline struct connection *end_of(struct pair *pair, bool outbound)
{
	struct end end = {(u64)pair->client, outbound};
	struct connection *c = bpf_map_lookup_elem(&unix_connections, &end);
	return c && (c->inode == pair->inode || !pair->inode) ? c : 0;
}

// claim takes up one end. The client's can be claimed only in its own process.
static __noinline struct connection *claim(struct pair *pair, bool outbound)
{
	// A socket gets its cookie when it is first listed, and each scrape lists them all.
	bool from_start = !pair->client->__sk_common.skc_cookie.counter;
	u32 service = !outbound ? 0 : current_service() ?: from_start ? inherited_service() : 0;
	if (!pair->inode || (outbound && !service))
		return 0;
	struct place place = place_of((void *)pair->server);
	if (outbound ? place.kind != PLACE_FILE : !bpf_map_lookup_elem(&places, &place))
		return 0;
	place.service = service;
	struct end end = {(u64)pair->client, outbound};
	struct connection *c = bpf_map_lookup_elem(&unix_connections, &end);
	if (!c && !bpf_map_update_elem(&unix_connections, &end, &blank, BPF_NOEXIST))
		c = bpf_map_lookup_elem(&unix_connections, &end);
	if (!c) {
		ADD(dropped, 1);
		return 0;
	}
	begin(c, &place, pair->client, from_start);
	c->inode = pair->inode;
	struct totals *t = outbound && from_start && !c->ignored ? totals_of(c) : 0;
	if (t) {
		ADD(t->opened, 1);
		c->set_up = bpf_ktime_get_ns();
	}
	return c;
}

static __noinline u32 unread_bytes(struct sock *sk)
{
	struct sk_buff *last = sk->sk_receive_queue.prev;
	return sk->sk_receive_queue.qlen ? last->len - *(u32 *)CONTROL(last, unix_skb_parms, consumed) : 0;
}

static __noinline int unix_arrived(struct sock *sk)
{
	struct pair pair;
	if (!pair_up(sk, &pair))
		return 0;
	bool from_client = pair.at_server;
	struct connection *client = end_of(&pair, true), *server = end_of(&pair, false) ?: claim(&pair, false);
	if (from_client && (client = client ?: claim(&pair, true)))
		confirm_owner(client);
	if (!client && !server)
		return 0;
	if (client && server && client->ignored)
		server->ignored = true;
	u64 now = bpf_ktime_get_ns();
	u32 size = unread_bytes(sk);
	take_data_by_call(client, !from_client, size ?: UNSEEN_SIZE, 0, now);
	take_data_by_call(server, from_client, size ?: UNSEEN_SIZE, from_client ? 0 : unread_bytes(pair.server), now);
	if (server && from_client && !size)
		note_read(server);
	return 0;
}

static __noinline void close_end(struct pair *pair, bool outbound)
{
	struct connection *c = end_of(pair, outbound);
	struct totals *t = c && c->phase != IDLE ? totals_of(c) : 0;
	if (t)
		hang_up(c, t, bpf_ktime_get_ns());
}

static __noinline int unix_was_read(struct sock *sk, int size, int flags)
{
	struct pair pair;
	// No hook sees a close, so the other end's read stands in. After a half-close the answer may still come.
	if ((size <= 0 && sk->sk_shutdown != SHUTDOWN_MASK) || !pair_up(sk, &pair))
		return 0;
	if (size <= 0) {
		close_end(&pair, true);
		close_end(&pair, false);
		return 0;
	}
	struct connection *c = end_of(&pair, !pair.at_server);
	if (c && pair.at_server && !(flags & MSG_PEEK))
		note_read(c);
	else if (!c && !pair.at_server)
		take_data_by_call(claim(&pair, true), true, size, 0, bpf_ktime_get_ns()); // a greeting
	return 0;
}
