// SPDX-License-Identifier: MIT OR GPL-2.0-only
// What the kernel side shares with Go. Times are in nanoseconds.
#pragma once
#include "kernel.h"

enum { CELLS = 256, LEVELS = 16 };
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
	// Requests in flight are started - ended, less those that are lost.
	u64 started, ended;
	u64 unread, unsent;
	// Turns that were not timed, and the signs that they could not be.
	u64 out_of_turn;
	u64 unanswered_time;
	u64 opened, setup;
	// The first turns of connections that went on to a second, and the time in which they were served.
	u64 first_turns, first_turn_time;
	struct level levels[LEVELS];
	// These wrap, and Go adds up their growth.
	u32 answered[CELLS], unanswered[CELLS];
	// Above 0 if the last connections were seen to use TLS, and below if they were not.
	s64 encrypted;
	// Go sets these for a listener: its place in lost, and how its clients log in.
	u32 slot;
	enum login login;
};

enum { LISTENERS = 1024 };

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, LISTENERS);
	__type(key, struct place);
	__type(value, struct totals);
} listeners SEC(".maps"), peers SEC(".maps");

// An entry of totals is too large for the stack, so a new one is copied from here.
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, u32);
	__type(value, struct totals);
} blank SEC(".maps");

// One end of a connection. Both ends of a unix one go by the client's socket.
struct end {
	u64 socket;
	u64 outbound;
};

struct flight {
	struct place place;
	u64 asked;
	// Of the client, for a unix socket. No hook sees one close, so Go looks whether it is still there.
	u32 inode;
	bool trusted;
};

// The requests and calls in flight.
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 65536);
	__type(key, struct end);
	__type(value, struct flight);
} flights SEC(".maps");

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

// The inodes of our network namespace, and of the PID namespace that members is in.
const volatile u32 network, pid_namespace;
// The upper bound of each cell of a histogram.
const volatile u64 bounds[CELLS];

// A bit for each TCP port in listeners, which lets other sockets go at once.
u8 ports[65536 / 8];
// Requests in flight that no hook saw end, by totals.slot. Go finds them by comparing with flights.
s64 lost[LISTENERS];
// The number of the current reading period.
u64 period;
// Events that were not timed because a map was full or memory was short.
u64 dropped;

#define ADD(counter, amount) __sync_fetch_and_add(&(counter), amount)
