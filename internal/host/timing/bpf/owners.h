// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Whose a connection is, and where its totals are.
#pragma once
#include "turns.h"

enum {
	// The inode of the first PID namespace, PROC_PID_INIT_INO.
	FIRST_PID_NAMESPACE = 0xEFFFFFFC,
	// How deeply PID namespaces are nested, and how many parents are asked about a new process.
	MAX_NESTING = 8, MAX_ANCESTORS = 6,
	// Go gives out no ticket below SLOTS.
	NO_TICKET = 1,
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

CHECKED_ONCE current_service(void)
{
	struct member *member = member_of(bpf_get_current_task_btf());
	return member ? member->service : 0;
}

// inherited_service is for a process that may have started since the last scrape.
CHECKED_ONCE inherited_service(void)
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

static __always_inline struct totals *slot_of(u32 ticket)
{
	u32 slot = ticket % SLOTS;
	return bpf_map_lookup_elem(&slots, &slot);
}

// find_listener returns a ticket, and changes place to the wildcard address if that is what takes its connections.
static __noinline u32 find_listener(struct place *place)
{
	u32 *ticket = bpf_map_lookup_elem(&places, place);
	if (!ticket && place->kind == PLACE_TCP && !place->address[0] && !place->address[1] && place->address[2] == V4_MAPPED) {
		place->address[3] = 0;
		ticket = bpf_map_lookup_elem(&places, place);
	}
	if (!ticket && place->kind == PLACE_TCP) {
		__builtin_memset(place->address, 0, sizeof place->address);
		ticket = bpf_map_lookup_elem(&places, place);
	}
	return ticket ? *ticket : 0;
}

// login_at is what Go knows of the server at a place.
static u8 login_at(struct place *server)
{
	struct place place = *server;
	place.service = 0;
	u32 ticket = find_listener(&place);
	struct totals *t = ticket ? slot_of(ticket) : 0;
	return t ? t->login : place.port == POSTGRES_PORT ? LOGIN_POSTGRES : LOGIN_NONE;
}

// renew_ticket is for a connection that has none, or whose slot has gone to another place.
CHECKED_ONCE renew_ticket(struct connection *c)
{
	if (!c)
		return 0;
	struct place place = c->place;
	if (c->ticket) { // what we missed meanwhile must not become a long turn
		leave_seat(c);
		c->phase = IDLE;
		c->serving = c->from_start = false;
	}
	u32 spare, *ticket = bpf_map_lookup_elem(&places, &place);
	if (!ticket && c->outbound) {
		if (!bpf_map_pop_elem(&spare_tickets, &spare) && bpf_map_update_elem(&places, &place, &spare, BPF_NOEXIST))
			bpf_map_push_elem(&spare_tickets, &spare, BPF_ANY); // another CPU was quicker
		if (!(ticket = bpf_map_lookup_elem(&places, &place)))
			ADD(dropped, 1);
	}
	c->ticket = ticket ? *ticket : NO_TICKET;
	return 0;
}

static __always_inline struct totals *totals_of(struct connection *c)
{
	struct totals *t = slot_of(c->ticket);
	if (t && c->ticket && t->ticket == c->ticket)
		return t;
	renew_ticket(c);
	return c->ticket == NO_TICKET ? 0 : slot_of(c->ticket);
}

// begin starts afresh, since a socket may connect again, as after a refusal.
static __noinline void begin(struct connection *c, struct place *place, struct sock *sk, bool from_start)
{
	bool outbound = place->service;
	*c = (struct connection){
		.place = *place, .socket = (u64)sk, .outbound = outbound, .from_start = from_start,
		.ignored = place->service == OURSELVES, .inherited = outbound && !current_service(),
	};
	if (from_start)
		c->login = login_at(place);
}

// confirm_owner corrects an inherited service once Go has seen the process. It looks once in each reading period.
static __always_inline void confirm_owner(struct connection *c)
{
	if (!c->inherited || c->phase != IDLE || c->confirmed_in == (u8)period)
		return;
	c->confirmed_in = period;
	u32 service = current_service();
	if (service) {
		c->place.service = service;
		c->ticket = 0;
		c->inherited = false;
	}
}

// take_data feeds the state machine with what a socket has received or sent.
static __always_inline void take_data(struct connection *c, bool received, u32 size, u32 unread, u64 now)
{
	struct totals *t = totals_of(c);
	if (t && received != c->outbound)
		ask(c, t, size, c->outbound || unread, now);
	else if (t)
		answer(c, t, size, c->outbound ? 0 : unread, now);
}

// take_data_by_call is the same out of line.
CHECKED_ONCE take_data_by_call(struct connection *c, u32 received, u32 size, u32 unread, u64 now)
{
	if (c && !c->ignored)
		take_data(c, received, size, unread, now);
	return 0;
}
