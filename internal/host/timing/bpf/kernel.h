// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The fields of the kernel's types that we read. The loader finds their real offsets in the
// running kernel, so one object serves every version, on amd64 and arm64.
#pragma once

typedef unsigned char __u8, u8;
typedef unsigned short __u16, __be16, u16;
typedef unsigned int __u32, __be32, __wsum, u32;
typedef unsigned long long __u64, u64;
typedef short __s16;
typedef int __s32, s32;
typedef long long __s64, s64;
typedef _Bool bool;
enum { false, true };

#include <bpf/bpf_helpers.h>
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_endian.h>

enum { BPF_MAP_TYPE_HASH = 1, BPF_MAP_TYPE_ARRAY = 2, BPF_MAP_TYPE_QUEUE = 22, BPF_MAP_TYPE_SK_STORAGE = 24 };
enum { BPF_ANY = 0, BPF_NOEXIST = 1, BPF_F_NO_PREALLOC = 1, BPF_SK_STORAGE_GET_F_CREATE = 1 };
enum { AF_UNIX = 1, AF_INET = 2, AF_INET6 = 10, SOCK_DGRAM = 2, IPPROTO_TCP = 6, MSG_PEEK = 2, RCV_SHUTDOWN = 1, SHUTDOWN_MASK = 3 };
enum { TCP_ESTABLISHED = 1, TCP_SYN_SENT, TCP_SYN_RECV, TCP_FIN_WAIT1, TCP_CLOSE = 7, TCP_CLOSE_WAIT, TCP_LAST_ACK };
enum { TCPHDR_FIN = 1 };

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct ns_common { unsigned int inum; };
struct net { struct ns_common ns; };
struct pid_namespace { struct ns_common ns; };
struct upid { int nr; struct pid_namespace *ns; };
struct pid { unsigned int level; struct upid numbers[1]; };
struct task_struct { int tgid; struct task_struct *real_parent, *group_leader; struct pid *thread_pid; };

typedef struct { struct net *net; } possible_net_t;
typedef struct { s64 counter; } atomic64_t;
struct in6_addr { union { __be32 u6_addr32[4]; } in6_u; };

struct sock_common {
	__be32 skc_daddr, skc_rcv_saddr;
	__be16 skc_dport;
	u16 skc_num;
	unsigned int skc_hash;
	unsigned short skc_family;
	unsigned char skc_state;
	possible_net_t skc_net;
	struct in6_addr skc_v6_daddr, skc_v6_rcv_saddr;
	atomic64_t skc_cookie;
};

struct sk_buff { struct sock *sk; char cb[48]; unsigned int len; };
struct sk_buff_head { struct sk_buff *prev; u32 qlen; };
typedef struct { int owned; } socket_lock_t;

struct sock {
	struct sock_common __sk_common;
	socket_lock_t sk_lock;
	struct sk_buff_head sk_receive_queue;
	struct socket *sk_socket;
	struct bpf_local_storage *sk_bpf_storage;
	u16 sk_type, sk_protocol;
	u8 sk_shutdown;
};

struct inet_bind_bucket { signed char fastreuse; };
struct inet_connection_sock { struct inet_bind_bucket *icsk_bind_hash; };
struct tcp_sock { struct inet_connection_sock inet_conn; u32 rcv_nxt, copied_seq, snd_nxt, write_seq; };
struct tcp_skb_cb { u32 end_seq; u8 tcp_flags; };

struct super_block { u32 s_dev; };
struct inode { unsigned long i_ino; };
struct dentry { struct inode *d_inode; struct super_block *d_sb; };
struct file { struct inode *f_inode; };
struct socket { struct file *file; };
struct path { struct dentry *dentry; };
struct sockaddr_un { unsigned short sun_family; };
struct unix_address { int len; struct sockaddr_un name[]; };
struct unix_sock { struct unix_address *addr; struct path path; struct sock *peer; };
struct unix_skb_parms { u32 consumed; };

#pragma clang attribute pop

// The verifier checks such a function once, and any other for each way that leads to it, which
// takes it a second in all. It knows nothing of the callers, so pointers may be null.
#define CHECKED_ONCE __noinline int

// From Linux 6.2. The verifier turns it into nothing.
extern void *bpf_rdonly_cast(const void *object, u32 type) __ksym __weak;

// CONTROL reads a field of what a protocol keeps in a buffer's control block.
#define CONTROL(skb, type, field) (*(u8 (*)[48])(skb)->cb + bpf_core_field_offset(((struct type *)0)->field))
