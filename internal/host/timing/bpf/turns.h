// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The state machine that every hook feeds. In a turn the client asks, the server reads, and the server answers.
#pragma once
#include "openings.h"

// The parts of one message follow each other more closely than this.
#define PAUSE 2000000ULL
// A busy host can keep a server from a CPU for this long, between the head of an answer and its body.
#define PREEMPTION 20000000ULL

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

// go_on takes data from the server when nothing is asked.
CHECKED_ONCE go_on(struct connection *c, struct totals *t, u32 size, u32 paused, u64 now)
{
	if (!c || !t)
		return 0;
	bool download = c->answer_size >= DOWNLOAD;
	c->answer_size += download || size == CHANGE_CIPHER_SPEC ? 0 : size;
	// Java writes its hello, ChangeCipherSpec and the rest apart. The first two alone could be a head and a short body.
	if (c->hello == SPLIT_HELLO)
		drop_hellos(c, t);
	else if (c->hello == MAYBE_HELLO && size == CHANGE_CIPHER_SPEC)
		c->hello = SPLIT_HELLO;
	if (c->hello >= SPLIT_HELLO || (c->tls && may_be_alert(size) && (c->guessed || size >= PADDED_ALERT)))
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
