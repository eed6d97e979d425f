// SPDX-License-Identifier: MIT OR GPL-2.0-only
// What is kept of each connection.
#pragma once
#include "maps.h"
#include "sizes.h"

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
enum hello { NO_HELLO, MAYBE_HELLO, SPLIT_HELLO, SURE_HELLO };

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
