// How markers/echo.c tells rd_diffserv, which sees no packets, that an ACK echoed a mark on IN.
#pragma once

#include "program.h"

#define BPF_MAP_TYPE_LRU_HASH 9
#define ECHOES 4096

// The latest such ACKs, by acknowledgement number. Sequence numbers start at random, so about one
// lookup in a million hits another connection's entry, and that sender backs off more than needed.
// objects.py finds this map by its name, and gives every program the same one.
struct {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);
  __uint(max_entries, ECHOES);
  __type(key, u32);
  __type(value, u8);
} rdhost_echoes SEC(".maps");
