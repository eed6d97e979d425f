// SPDX-License-Identifier: MIT OR GPL-2.0-only
// How a turn gets into the totals.
#pragma once
#include "connection.h"

// cell_of is a binary search without branches, which would be mispredicted.
static __always_inline u64 cell_of(u64 time)
{
	u64 cell = 0;
#pragma unroll
	for (u64 step = CELLS / 2; step; step /= 2) {
		u64 middle = cell + step - 1;
		asm volatile("" : "+r"(middle)); // keeps the remainder below, without which Linux 6.1 finds no bound
		cell += step & ((s64)(bounds[middle % CELLS] - time) >> 63);
	}
	asm volatile("" : "+r"(cell));
	return cell % CELLS;
}

// level_of is the power of two that a count reaches up to.
static __always_inline u8 level_of(s64 count)
{
	u64 level = 0;
#pragma unroll
	for (u64 step = LEVELS / 2; step; step /= 2) {
		s64 beyond = (1LL << (level + step - 1)) - count;
		asm volatile("" : "+r"(beyond)); // keeps it from becoming a branch
		level += step & (beyond >> 63);
	}
	return level;
}

static void doubt(struct connection *c, struct totals *t)
{
	ADD(t->out_of_turn, 1);
	if (c->doubt < CONVINCED)
		c->doubt += SIGN;
}

static bool is_trusted(struct connection *c) { return c->doubt <= SIGN && !c->spoiled; }

static __always_inline void take_off(struct connection *c, struct totals *t)
{
	ADD(t->started, 1);
	c->in_flight = true;
	struct flight *seat = &flights[spread(c->socket, SEAT_BITS)];
	if (!seat->asked && c->place.kind == PLACE_TCP && is_trusted(c)) {
		seat->ticket = c->ticket;
		seat->asked = c->asked;
	}
}

static __always_inline void leave_seat(struct connection *c)
{
	struct flight *seat = &flights[spread(c->socket, SEAT_BITS)];
	if (seat->asked == c->asked)
		seat->asked = 0;
	c->in_flight = false;
}

static __always_inline void land(struct connection *c, struct totals *t)
{
	if (c->in_flight) {
		leave_seat(c);
		ADD(t->ended, 1);
	}
}

static u64 unread_time(struct connection *c) { return c->read ? since(c->asked, c->read) : 0; }

static u64 served_time(struct connection *c) { return since(c->read ?: c->asked, c->answered); }

static __always_inline void record(struct totals *t, u64 time, u64 unread, u8 in_flight)
{
	struct level *level = &t->levels[in_flight % LEVELS];
	if (unread)
		ADD(t->unread, unread);
	ADD(level->time, time);
	ADD(level->count, 1);
	ADD(t->answered[cell_of(time)], 1);
	if (level->fastest_in != period || time < level->fastest) {
		level->fastest = time;
		level->fastest_in = period;
	}
}

// count adds an answered turn to the totals.
static __always_inline void count(struct connection *c, struct totals *t)
{
	c->phase = IDLE;
	c->tickets = 0;
	bool trusted = is_trusted(c);
	if (c->doubt && c->doubt < CONVINCED)
		c->doubt--;
	if (!trusted) {
		ADD(t->out_of_turn, 1);
		return;
	}
	u64 time = since(c->asked, c->answered), unread = unread_time(c);
	if (c->first_turn_time) {
		ADD(t->first_turns, 1);
		ADD(t->first_turn_time, c->first_turn_time);
	}
	bool may_be_login = c->from_start && !c->login && c->turns == 1 && c->answer_size < ACKNOWLEDGEMENT + c->tls;
	c->first_turn_time = may_be_login ? since(unread, time) : 0;
	record(t, time + c->carried, c->outbound ? 0 : unread + c->carried, c->level);
	c->carried = 0;
}

// count_held is count out of line, for the rarer paths.
CHECKED_ONCE count_held(struct connection *c, struct totals *t)
{
	if (c && t)
		count(c, t);
	return 0;
}

// pass_over ends an answered turn that was no request.
static void pass_over(struct connection *c, struct totals *t)
{
	c->phase = IDLE;
	if (!c->outbound)
		c->carried += unread_time(c);
	else if (c->set_up)
		ADD(t->setup, since(c->set_up, c->answered));
	if (c->set_up)
		c->set_up = c->answered;
}

// hang_up ends whatever turn is under way.
CHECKED_ONCE hang_up(struct connection *c, struct totals *t, u64 now)
{
	if (!c || !t)
		return 0;
	if (c->phase == HELD)
		count_held(c, t);
	if (c->in_flight && is_trusted(c) && !is_goodbye(c->asked_size, c->tls)) {
		u64 age = since(c->asked, now) + c->carried;
		ADD(t->unanswered_time, age);
		ADD(t->unanswered[cell_of(age)], 1);
	}
	land(c, t);
	c->phase = IDLE;
	c->serving = false;
	return 0;
}
