// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Logins and TLS handshakes, which are not requests.
#pragma once
#include "counting.h"

// Unless it is cold or short of CPU, either end of a TLS handshake takes less than this for a step.
#define HANDSHAKE_STEP 50000000ULL

static bool is_logging_in(struct connection *c) { return c->login && !c->logged_in && c->turns < LOGIN_TURNS; }

static void follow_login(struct connection *c, u32 size)
{
	size -= c->tls;
	if (c->login == LOGIN_POSTGRES ? size >= POSTGRES_WELCOME : size != MYSQL_AUTH_SWITCH && size != MYSQL_AUTH_MORE)
		c->logged_in = true;
}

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
	if (size == CHANGE_CIPHER_SPEC && (c->answer_size >= RESUMPTION || is_hello_retry(c->answer_size))) {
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
