// SPDX-License-Identifier: MIT OR GPL-2.0-only
// What the kernel side shares with Go. Times are in nanoseconds.
//
// A call into the kernel costs as much as all our own work on a message, so what each message
// touches is in arrays, whose look-ups need none. Hash tables are for when a connection begins.
#pragma once
#include "kernel.h"

enum { CELLS = 256, LEVELS = 16, SLOTS = 1024 };
enum place_kind { PLACE_TCP = 1, PLACE_FILE, PLACE_ABSTRACT } __attribute__((mode(HI)));
enum login { LOGIN_NONE, LOGIN_POSTGRES, LOGIN_GREETING };

// A listener, or one service's peer.
struct place {
	// An IPv6 or IPv4-mapped address, a socket file's inode and device, or the end of an abstract name.
	u32 address[4];
	// For an abstract name, its length.
	u16 port;
	enum place_kind kind;
	// 0 for a listener.
	u32 service;
};

// The requests that found up to 2^n in flight, themselves included.
struct level {
	u64 count, time;
	// The least time in the reading period fastest_in.
	u64 fastest, fastest_in;
};

struct totals {
	// Go sets these: the ticket that is valid for this slot, and how a listener's clients log in.
	u32 ticket;
	enum login login;
	// Requests in flight are started - ended, less those that are lost.
	u64 started, ended;
	u64 unread, unsent;
	// Turns that were not timed, and the signs that they could not be.
	u64 out_of_turn;
	u64 unanswered_time;
	u64 opened, setup;
	// The first turns that got a bare acknowledgement and were followed by a second, and the time in which they were served.
	u64 first_turns, first_turn_time;
	// Above 0 if the last connections were seen to use TLS, and below if they were not.
	s64 encrypted;
	struct level levels[LEVELS];
	// These wrap, and Go adds up their growth.
	u32 answered[CELLS], unanswered[CELLS];
};

// A ticket names a slot here by its remainder. The rest of it changes when Go gives the slot to another place.
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, SLOTS);
	__type(key, u32);
	__type(value, struct totals);
} slots SEC(".maps");

// The ticket of each place. Go adds the listeners, and we the peers.
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, SLOTS);
	__type(key, struct place);
	__type(value, u32);
} places SEC(".maps");

// The tickets that are left for peers.
struct {
	__uint(type, BPF_MAP_TYPE_QUEUE);
	__uint(max_entries, SLOTS);
	__type(value, u32);
} spare_tickets SEC(".maps");

struct member {
	u32 service;
	// The service of descendants that Go has not seen yet, or 0.
	u32 heirs;
};

// The processes of watched services, by PID.
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 32768);
	__type(key, u32);
	__type(value, struct member);
} members SEC(".maps");

// The service number of Pinchpoint itself.
enum { OURSELVES = 1 };

// Our own TCP connections, as place.service holds the port that they call, so that listeners leave them out.
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1024);
	__type(key, struct place);
	__type(value, u8);
} ours SEC(".maps");

// A request in flight over TCP, so that Go can find the oldest. One whose seat is taken goes without.
struct flight {
	// 0 for a free seat.
	u64 asked;
	u32 ticket, padding;
};

enum { SEAT_BITS = 14 };

// The inodes of our network namespace, and of the PID namespace that members is in.
const volatile u32 network, pid_namespace;
// The upper bound of each cell of a histogram.
const volatile u64 bounds[CELLS];

struct flight flights[1 << SEAT_BITS];
// A bit for each TCP port of a listener, which lets other sockets go at once.
u8 ports[65536 / 8];
// Requests in flight on unix sockets that no hook saw end, by slot. Go finds them.
s64 lost[SLOTS];
// The number of the current reading period.
u64 period;
// Events that were not timed because a map was full or memory was short.
u64 dropped;

#define ADD(counter, amount) __sync_fetch_and_add(&(counter), amount)

// spread gives a socket's address or hash a number of so many bits.
static __always_inline u64 spread(u64 socket, int bits) { return socket * 0x9E3779B97F4A7C15ULL >> (64 - bits); }
