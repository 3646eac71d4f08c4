// What every program needs: integer types, libbpf's helpers, and parameters.
#pragma once

#include <stdbool.h>

// libbpf's headers expect these from the kernel's, which we do without.
typedef unsigned char __u8, u8;
typedef unsigned short __u16, __be16, u16;
typedef unsigned int __u32, __be32, __wsum, u32;
typedef unsigned long long __u64, u64;
typedef int __s32, s32;
typedef long long __s64, s64;

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

// libbpf finds each member of such a struct by name in the running kernel.
#define KERNEL_STRUCT __attribute__((preserve_access_index))
#define INLINE static inline __attribute__((always_inline))

// eBPF has no floating point, so fractions count in units of 1 / ONE.
#define ONE (1ULL << 32)

// rdhost reads these two macros from the source, and fills in the values before loading.
// parameters.py lists the kinds and their units.
#define PARAMETER(kind, name, preset, meaning) const volatile u64 name
#define ORDERED(lower, upper) _Static_assert(sizeof(lower) == sizeof(upper), "two parameters")

// The kernel takes congestion controls only under a licence that is compatible with its own.
char licence[] SEC("license") = "Dual BSD/GPL";

INLINE u64 min(u64 a, u64 b) { return a < b ? a : b; }
INLINE u64 max(u64 a, u64 b) { return a > b ? a : b; }

// value * share / ONE without overflow, for a share up to ONE.
INLINE u64 scaled(u64 value, u64 share) { return value / ONE * share + value % ONE * share / ONE; }
