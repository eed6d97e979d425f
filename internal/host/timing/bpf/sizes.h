// SPDX-License-Identifier: MIT OR GPL-2.0-only
// We read no payload. What is not a request is known by its size in bytes and its place in the exchange.
#pragma once
#include "kernel.h"

enum {
	// No TLS ClientHello is smaller than HELLO, and none that offers TLS 1.3 smaller than USUAL_HELLO.
	HELLO = 150, USUAL_HELLO = 200,
	// No flight with a certificate is smaller, nor any that a server sends to a client that resumes.
	CERTIFICATE = 600, RESUMPTION = 100,
	// How far the sizes of two requests for the same thing may differ.
	ALIKE = 16,
	// What TLS adds to each record: version 1.3, and 1.2 with AES-GCM or ChaCha20.
	TLS13 = 22, TLS12_GCM = 29, TLS12_CHACHA = 21,
	CHANGE_CIPHER_SPEC = 6,
	// An alert, such as close_notify. Java pads its records in TLS 1.3, and may send two alerts.
	ALERT = 2, PADDED_ALERT = 40,
	// A server sends up to two session tickets, at a moment of its choosing.
	TICKETS = 2,

	// Postgres is asked for TLS, and answers with a letter. Its login ends with a list of settings.
	POSTGRES_PORT = 5432, POSTGRES_TLS_REQUEST = 8, POSTGRES_TLS_REPLY = 1, POSTGRES_WELCOME = 300,
	// MySQL asks for another way to log in, or for the whole password.
	MYSQL_AUTH_SWITCH = 48, MYSQL_AUTH_MORE = 6,
	// A reply such as "+OK" is smaller than this, and the head of an HTTP answer is not.
	ACKNOWLEDGEMENT = 32,
	// No login takes more turns.
	LOGIN_TURNS = 4,

	// HTTP/2 acknowledges settings, and MySQL closes a statement. Neither gets an answer.
	NOTICE = 9,
	// HTTP/2's ping, which gRPC sends behind a window update.
	PING = 17, WINDOW_UPDATE = 13,
	// "HTTP/1.1 100 Continue", and the shortest head of a request that expects it.
	CONTINUE = 25, EXPECTING = 80,
	// A message of this size may be the first packet of many.
	BULK = 1200,
	// An answer of this size goes out as fast as its reader takes it.
	DOWNLOAD = 32768,
};

// What a client sends after the server's hello, when it does not yet expect a reply: the end of a
// handshake in TLS 1.3, or of a resumed one in 1.2. It returns the overhead of records, or 0.
static u8 finished(u32 size)
{
	switch (size) {
	case 58: case 74: case 90: // SHA-256, SHA-384, and padded
	case 64: case 80: case 96: // the same behind ChangeCipherSpec
		return TLS13;
	case 45: case 51:
		return TLS12_GCM;
	case 37: case 43:
		return TLS12_CHACHA;
	}
	return 0;
}

// The same for the key exchange of TLS 1.2, to which the server replies.
static u8 key_exchange(u32 size)
{
	switch (size) {
	case 42: case 75: // X25519 and P-256
	case 93: case 126: case 158: case 318: // those, P-384 and RSA, with ChangeCipherSpec and Finished
		return TLS12_GCM;
	case 85: case 118: case 150: case 310:
		return TLS12_CHACHA;
	}
	return 0;
}

// Whether a message was Finished and a request, given the next request, which a load makes much the same.
static bool came_with_finished(u32 size, u32 next) { return size - next - (64 - ALIKE / 2) <= 80 - 64 + ALIKE; }

// For when the version of TLS is not known.
static bool may_be_alert(u32 size) { return size == ALERT + TLS13 || size == ALERT + TLS12_GCM || size == PADDED_ALERT || size == 2 * PADDED_ALERT; }

// HelloRetryRequest, after which the client starts again.
static bool is_hello_retry(u32 size) { return size == 93 || size == 99; }

// Postgres's Terminate, MySQL's COM_QUIT and TLS alerts end a connection, and expect no answer.
static bool is_goodbye(u32 size, u8 tls) { return size <= (tls ? 2 * PADDED_ALERT : NOTICE); }

// A ping's acknowledgement, in the clear or under TLS that began before we looked.
static bool acknowledges_ping(u32 size, u32 previous) { return previous == size + WINDOW_UPDATE && (size == PING || size == PING + TLS13); }
