// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Whose a connection is, and where its totals are.
#pragma once
#include "turns.h"

enum {
	// The inode of the first PID namespace, PROC_PID_INIT_INO.
	FIRST_PID_NAMESPACE = 0xEFFFFFFC,
	// How deeply PID namespaces are nested, and how many parents are asked about a new process.
	MAX_NESTING = 8, MAX_ANCESTORS = 6,
};

#define V4_MAPPED bpf_htonl(0xffff)

static bool is_in_our_network(struct sock *sk) { return sk->__sk_common.skc_net.net->ns.inum == network; }

static __noinline u32 pid_of(struct task_struct *task)
{
	if (pid_namespace == FIRST_PID_NAMESPACE)
		return task->tgid;
	struct pid *pid = task->group_leader->thread_pid;
	u32 depth = pid->level;
	struct upid *numbers = pid->numbers;
#pragma unroll
	for (u32 level = 1; level < MAX_NESTING; level++) {
		// The array has no length in the kernel's types, so the verifier lets no one index it.
		struct { int nr; struct pid_namespace *ns; } number; // struct upid
		if (level > depth || bpf_probe_read_kernel(&number, sizeof number, (void *)numbers + level * sizeof number))
			break;
		struct pid_namespace *namespace = number.ns;
		if (BPF_CORE_READ(namespace, ns.inum) == pid_namespace)
			return number.nr;
	}
	return 0;
}

static struct member *member_of(struct task_struct *task)
{
	u32 pid = pid_of(task);
	return bpf_map_lookup_elem(&members, &pid);
}

static u32 current_service(void)
{
	struct member *member = member_of(bpf_get_current_task_btf());
	return member ? member->service : 0;
}

// inherited_service is for a process that may have started since the last scrape.
static __noinline u32 inherited_service(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	for (int i = 0; i < MAX_ANCESTORS && task->tgid > 1; i++) {
		task = task->real_parent;
		struct member *member = member_of(task);
		if (member)
			return member->heirs;
	}
	return 0;
}

// find_listener changes place to the wildcard address, if that is what takes its connections.
static __noinline struct totals *find_listener(struct place *place)
{
	struct totals *t = bpf_map_lookup_elem(&listeners, place);
	if (t || place->kind != PLACE_TCP)
		return t;
	if (!place->address[0] && !place->address[1] && place->address[2] == V4_MAPPED) {
		place->address[3] = 0;
		if ((t = bpf_map_lookup_elem(&listeners, place)))
			return t;
	}
	__builtin_memset(place->address, 0, sizeof place->address);
	return bpf_map_lookup_elem(&listeners, place);
}

// login_at is what Go knows of the server at a place.
static u8 login_at(struct place *server)
{
	struct place place = *server;
	place.service = 0;
	struct totals *t = find_listener(&place);
	return t ? t->login : place.port == POSTGRES_PORT ? LOGIN_POSTGRES : LOGIN_NONE;
}

static __noinline struct totals *totals_of(struct connection *c)
{
	struct totals *t;
	if (!c->outbound) {
		t = bpf_map_lookup_elem(&listeners, &c->place);
	} else if (!(t = bpf_map_lookup_elem(&peers, &c->place))) {
		u32 first = 0;
		struct totals *zeros = bpf_map_lookup_elem(&blank, &first);
		if (zeros)
			bpf_map_update_elem(&peers, &c->place, zeros, BPF_NOEXIST);
		if (!(t = bpf_map_lookup_elem(&peers, &c->place)))
			ADD(dropped, 1);
	}
	if (!t) { // what we miss meanwhile must not become a long turn
		if (c->in_flight)
			bpf_map_delete_elem(&flights, &c->end);
		c->phase = IDLE;
		c->in_flight = c->serving = c->from_start = false;
	}
	return t;
}

// begin starts afresh, since a socket may connect again, as after a refusal.
static __noinline void begin(struct connection *c, struct place *place, struct sock *sk, bool from_start)
{
	bool outbound = place->service;
	*c = (struct connection){
		.place = *place, .end = {(u64)sk, outbound}, .outbound = outbound, .from_start = from_start,
		.ignored = place->service == OURSELVES, .inherited = outbound && !current_service(),
	};
	if (from_start)
		c->login = login_at(place);
}

// confirm_owner corrects an inherited service once Go has seen the process.
static void confirm_owner(struct connection *c)
{
	if (!c->inherited || c->phase != IDLE)
		return;
	u32 service = current_service();
	if (service) {
		c->place.service = service;
		c->inherited = false;
	}
}

// take_data feeds the state machine with what a socket has received or sent.
static __always_inline void take_data(struct connection *c, struct totals *t, bool received, u32 size, u32 unread, u64 now)
{
	if (received != c->outbound)
		ask(c, t, size, c->outbound || unread, now);
	else
		answer(c, t, size, c->outbound ? 0 : unread, now);
}
