// The members of the kernel's TCP structs that we use.
#pragma once

#include "program.h"

struct inet_connection_sock {
  u64 icsk_ca_priv[13];
} KERNEL_STRUCT;

struct tcp_sock {
  struct inet_connection_sock inet_conn;
  u64 tcp_mstamp;  // now, in microseconds
  u32 snd_cwnd, snd_ssthresh, snd_cwnd_clamp, prior_cwnd;
  u32 snd_una, snd_nxt;
  u32 mss_cache, srtt_us, data_segs_in, data_segs_out, max_packets_out;
  u8 is_cwnd_limited : 1;
} KERNEL_STRUCT;

struct ack_sample {
  u32 pkts_acked;
  s32 rtt_us;  // negative if the ACK gives no sample
} KERNEL_STRUCT;

enum { TCP_CA_CWR = 2, TCP_CA_RECOVERY = 3, TCP_CA_LOSS = 4 };
enum { CA_EVENT_LOSS = 3 };
enum { TCP_CONG_NON_RESTRICTED = 1 };

// cong_control is left out: its arguments changed in Linux 6.10, and without it the kernel keeps
// its own loss recovery.
struct tcp_congestion_ops {
  void (*init)(void*);
  void (*cong_avoid)(void*, u32, u32);
  u32 (*ssthresh)(void*);
  void (*set_state)(void*, u8);
  void (*cwnd_event)(void*, u32);
  void (*pkts_acked)(void*, const void*);
  u32 (*undo_cwnd)(void*);
  u32 flags;
  char name[16];
};
