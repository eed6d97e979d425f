// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The state machine that every hook feeds. In a turn the client asks, the server reads, and the server answers.
#pragma once
#include "maps.h"
#include "sizes.h"

// The parts of one message follow each other more closely than this.
#define PAUSE 2000000ULL
// A busy host can keep a server from a CPU for this long, between the head of an answer and its body.
#define PREEMPTION 20000000ULL
// Unless it is cold or short of CPU, either end of a TLS handshake takes less than this for a step.
#define HANDSHAKE_STEP 50000000ULL

// Each sign that turn-taking fails adds SIGN to a connection's doubt, and each turn takes 1 off.
// Above SIGN its turns are not timed, and at CONVINCED that is for good.
enum { SIGN = 8, CONVINCED = 4 * SIGN };

enum phase {
	IDLE,
	ASKED,
	// Answered, but only what follows can tell whether it was a request, or that was its answer.
	HELD,
};

// Whether the last turn was TLS hellos.
enum hello { NO_HELLO, MAYBE_HELLO, SURE_HELLO };

struct connection {
	struct place place;
	// The address of the socket, and for a unix one of the client's.
	u64 socket;
	// The stamps of the current turn, and that of the last data either way.
	u64 asked, read, answered, spoke;
	// How long the handshake and login waited unread. The first request bears it.
	u64 carried;
	// Up to here, the time to set an outbound connection up has been counted.
	u64 set_up;
	// The server's time in the first turn, until there is a second.
	u64 first_turn_time;
	// A first turn that looked like TLS hellos, but was slow. It is counted if nothing bears that out.
	u64 slow_hello, slow_hello_unread;
	// How far TCP's two streams have been seen.
	u32 received, written;
	// The client's, for a unix socket.
	u32 inode;
	u32 ticket;
	u32 asked_size, last_size, answer_size;
	u8 phase, level, slow_hello_level, doubt;
	// Turns since the connection or its encryption began. It stops at LOGIN_TURNS + 1.
	u8 turns;
	// What TLS adds to a record, or 0.
	u8 tls;
	// How many of the server's next writes may yet be session tickets.
	u8 tickets;
	u8 login, hello, confirmed_in;
	bool outbound, ignored, inherited;
	// We saw the connection begin, and it could be TLS.
	bool from_start, may_encrypt;
	// It began with a message that could be a hello. TLS was only guessed from that.
	bool began_large, guessed;
	// The next turn ends a TLS 1.2 handshake.
	bool handshaking;
	bool logged_in;
	// The current turn is part of a handshake or login; is in flight; cannot be trusted; may be answered by a ticket.
	bool opening, in_flight, spoiled, ambiguous;
	// There has been a request, so whatever the server writes should answer one.
	bool serving;
	bool client_spoke_last;
	// The answer has had a second part.
	bool has_body;
};

static __always_inline u64 since(u64 then, u64 now) { return now > then ? now - then : 0; }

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
	c->first_turn_time = c->from_start && !c->login && c->turns == 1 ? since(unread, time) : 0;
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

static bool is_logging_in(struct connection *c) { return c->login && !c->logged_in && c->turns < LOGIN_TURNS; }

static void note_encryption(struct totals *t, bool encrypted)
{
	const s64 memory = 4;
	if (encrypted ? t->encrypted < memory : t->encrypted > -memory)
		ADD(t->encrypted, encrypted ? 1 : -1);
}

// were_hellos guesses, for a client whose next message has no telling size. It may have
// sent a certificate, or its first request along with the end of its handshake.
static bool were_hellos(struct connection *c, struct totals *t, u32 size)
{
	if (c->hello == SURE_HELLO || c->login)
		return true;
	if (t->encrypted)
		return t->encrypted > 0;
	bool alike = size - c->asked_size + ALIKE <= 2 * ALIKE;
	return c->asked_size >= USUAL_HELLO && c->answer_size >= CERTIFICATE && !alike;
}

static void drop_hellos(struct connection *c, struct totals *t)
{
	if (c->phase == HELD)
		pass_over(c, t);
	c->serving = c->logged_in = false;
	c->hello = SURE_HELLO;
}

// ends_handshake looks at what a client sends after what may have been hellos. It is true if no turn begins.
CHECKED_ONCE ends_handshake(struct connection *c, struct totals *t, u32 size, u64 quiet)
{
	if (!c || !t)
		return false;
	if (size == CHANGE_CIPHER_SPEC) {
		drop_hellos(c, t);
		return true;
	}
	u8 last = finished(size), tls = last ?: key_exchange(size);
	// Postgres resumes no session, and its welcome would pass for one.
	bool too_short = c->answer_size < (c->login == LOGIN_POSTGRES ? CERTIFICATE : RESUMPTION) && c->hello != SURE_HELLO;
	if (too_short || is_hello_retry(c->answer_size) || (!tls && !were_hellos(c, t, size))) {
		c->hello = NO_HELLO;
		return false;
	}
	if (tls || c->hello == SURE_HELLO) {
		note_encryption(t, true);
		c->began_large = false;
	} else if (!c->login && t->encrypted <= 0 && (served_time(c) > HANDSHAKE_STEP || quiet > HANDSHAKE_STEP)) {
		c->slow_hello = since(c->asked, c->answered);
		c->slow_hello_unread = unread_time(c);
		c->slow_hello_level = c->level;
		c->phase = IDLE;
	}
	drop_hellos(c, t);
	c->hello = NO_HELLO;
	c->turns = 0;
	c->guessed = !tls;
	c->tls = tls ?: TLS13;
	c->tickets = c->tls == TLS13 ? TICKETS : 0;
	c->handshaking = tls && !last;
	return last || (c->guessed && c->login);
}

// learn takes what a connection's end, or its third message, shows of whether it used TLS.
CHECKED_ONCE learn(struct connection *c, struct totals *t, u32 encrypted)
{
	if (!c || !t || !c->began_large)
		return 0;
	note_encryption(t, encrypted);
	if (c->slow_hello && !encrypted) {
		record(t, c->slow_hello, c->slow_hello_unread, c->slow_hello_level);
		c->tls = c->guessed = false;
	}
	c->began_large = c->slow_hello = 0;
	return 0;
}

static __always_inline void note_speech(struct connection *c, struct totals *t, bool by_client, u32 size, u64 now)
{
	bool starting = c->from_start && c->turns <= 2;
	bool unprompted = by_client || c->phase != ASKED;
	if (starting && unprompted && size == NOTICE + c->tls)
		c->doubt = CONVINCED; // HTTP/2, whose streams can look like turns
	if (by_client != c->client_spoke_last && acknowledges_ping(size, c->last_size)) {
		doubt(c, t);
		c->spoiled = true;
	}
	c->client_spoke_last = by_client;
	c->last_size = size;
	c->spoke = now;
}

// ask takes data from the client. Backlog says that the server may not have read all that came before.
static __always_inline void ask(struct connection *c, struct totals *t, u32 size, bool backlog, u64 now)
{
	if (c->tls && size == ALERT + c->tls) {
		learn(c, t, true);
		hang_up(c, t, now);
		return;
	}
	u64 quiet = since(c->spoke, now);
	bool paused = c->last_size < BULK && quiet > PAUSE;
	note_speech(c, t, true, size, now);
	if (c->phase == ASKED && c->in_flight) {
		if (paused && !c->opening && (c->read || c->outbound)) {
			doubt(c, t);
			c->spoiled = true;
		}
		c->asked_size += size;
		return;
	}
	bool ended_handshake = c->hello;
	if (c->hello && ends_handshake(c, t, size, quiet))
		return;
	if (c->slow_hello && !ended_handshake)
		learn(c, t, came_with_finished(c->asked_size, size) || may_be_alert(size));
	if (c->phase == HELD && c->guessed && c->ambiguous && served_time(c) < PAUSE)
		pass_over(c, t); // the rest of the handshake, since a request follows
	else if (c->phase == HELD)
		count_held(c, t);
	c->phase = ASKED;
	c->asked = now;
	c->read = 0;
	c->asked_size = size;
	c->spoiled = false;
	c->opening = c->handshaking || is_logging_in(c);
	c->ambiguous = c->tickets && (backlog || c->guessed);
	c->level = c->outbound ? 0 : level_of(t->started + 1 - t->ended - lost[c->ticket % SLOTS]);
	// A client's certificate may get no answer either.
	if (size != NOTICE + c->tls && !(ended_handshake && c->guessed && size >= CERTIFICATE))
		take_off(c, t);
}

static void note_read(struct connection *c)
{
	if (c->phase == ASKED && !c->read)
		c->read = bpf_ktime_get_ns();
}

static void follow_login(struct connection *c, u32 size)
{
	size -= c->tls;
	if (c->login == LOGIN_POSTGRES ? size >= POSTGRES_WELCOME : size != MYSQL_AUTH_SWITCH && size != MYSQL_AUTH_MORE)
		c->logged_in = true;
}

// go_on takes data from the server when nothing is asked.
CHECKED_ONCE go_on(struct connection *c, struct totals *t, u32 size, u32 paused, u64 now)
{
	if (!c || !t)
		return 0;
	bool download = c->answer_size >= DOWNLOAD;
	c->answer_size += download || size == CHANGE_CIPHER_SPEC ? 0 : size;
	if (c->hello && size == CHANGE_CIPHER_SPEC)
		drop_hellos(c, t);
	if (c->hello == SURE_HELLO || (c->tls && may_be_alert(size) && (c->guessed || size >= PADDED_ALERT)))
		return 0;
	if (c->phase == HELD && c->ambiguous) {
		c->answered = now;
		if (!--c->tickets)
			count_held(c, t);
	} else if (c->serving) {
		u64 late = since(c->answered, now);
		if (!c->has_body && late < PREEMPTION)
			c->answered = now;
		else if (paused && !download && late > PAUSE + since(c->asked, c->answered) / 2) // late beside the turn's time
			doubt(c, t);
		c->has_body = true;
	} else if (c->from_start && !c->turns && !c->tls && !c->hello) {
		c->login = LOGIN_GREETING;
	} else if (c->login == LOGIN_POSTGRES) {
		follow_login(c, size);
	}
	return 0;
}

// answer takes data from the server, which has left so many bytes unread.
static __always_inline void answer(struct connection *c, struct totals *t, u32 size, u32 unread, u64 now)
{
	if (c->tls && size == ALERT + c->tls) {
		learn(c, t, true);
		hang_up(c, t, now);
		return;
	}
	bool paused = c->client_spoke_last || c->last_size < BULK || since(c->spoke, now) > PAUSE;
	note_speech(c, t, false, size, now);
	if (c->phase != ASKED) {
		go_on(c, t, size, paused, now);
		return;
	}
	if (unread > NOTICE + c->tls) {
		if (c->tickets)
			return;
		doubt(c, t);
	}
	land(c, t);
	c->answered = now;
	bool first = c->from_start && !c->turns;
	if (c->turns <= LOGIN_TURNS && !c->handshaking)
		c->turns++;
	c->handshaking = false;
	if (first && !c->tls && c->asked_size == POSTGRES_TLS_REQUEST && size == POSTGRES_TLS_REPLY) {
		c->login = LOGIN_POSTGRES;
		c->opening = true;
	}
	c->hello = c->may_encrypt && !c->tls && c->asked_size >= HELLO && (first || c->opening) ? MAYBE_HELLO : NO_HELLO;
	c->began_large |= c->hello && !c->login;
	if (c->hello && is_hello_retry(size))
		c->turns = 0;

	bool interim = c->from_start && !c->login && size == CONTINUE + c->tls && size != c->answer_size && c->asked_size >= EXPECTING;
	bool farewell = c->tls && may_be_alert(size) && may_be_alert(c->asked_size) && (c->guessed || size == PADDED_ALERT);
	c->answer_size = size;
	c->has_body = false;
	if (c->opening || interim || farewell) {
		if (c->login && c->turns)
			follow_login(c, size);
		pass_over(c, t);
		return;
	}
	c->serving = true;
	c->phase = HELD;
	if (!c->hello && !c->ambiguous) {
		c->set_up = 0;
		count(c, t);
	}
}
