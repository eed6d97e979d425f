// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Stamps and counts requests. After a change, run `make bpf`.
#include "tcp.h"
#include "unix.h"

// The kernel lets only programs under a GPL-compatible licence read its structures.
char LICENSE[] SEC("license") = "Dual MIT/GPL";
