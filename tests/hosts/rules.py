"""Runs a control's own C in this process, with the test standing in for the kernel."""

import ctypes
import re
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from rdhost import programs

MSS = 1000
NO_THRESHOLD = 0x7FFFFFFF
CA_EVENT_LOSS, TCP_CA_LOSS = 3, 4

# In place of libbpf's helpers. Parameters become writable, and the test draws the random numbers.
_PRELUDE = """
#define const
#define preserve_access_index
#define SEC(name)
#define barrier_var(variable)
#define BPF_CORE_READ_BITFIELD(pointer, member) (pointer)->member
#define BPF_PROG(name, ...) name(__VA_ARGS__)
unsigned next_random;
#define bpf_get_prandom_u32() next_random
#define __uint(name, value) int name
#define __type(name, type) type name
int is_in_maps;
#define bpf_map_lookup_elem(map, key) (is_in_maps ? (void*)(key) : 0)
"""


def _u32_members():
    body = (programs.BPF / "tcp.h").read_text().partition("struct tcp_sock {")[2].partition("}")[0]
    return [name for line in re.findall(r"u32 ([^;]+);", body) for name in re.findall(r"\w+", line)]


class TcpSock(ctypes.Structure):
    _fields_ = (
        ("icsk_ca_priv", ctypes.c_uint64 * 13),
        ("tcp_mstamp", ctypes.c_uint64),
        *((name, ctypes.c_uint32) for name in _u32_members()),
        ("is_cwnd_limited", ctypes.c_uint8, 1),
    )


@cache
def _library(control):
    source = re.sub(r"#include <bpf/.*|#pragma once", "", programs.control(control).source)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, f"{control}.so")
        flags = ["-shared", "-fPIC", "-fno-builtin", "-nostdlib", "-Wl,-Bsymbolic"]
        command = ["clang", *flags, "-x", "c", "-", "-o", path]
        subprocess.run(command, input=_PRELUDE + source, text=True, check=True)
        return ctypes.CDLL(str(path))


class Connection(TcpSock):
    """A greedy sender in congestion avoidance. A control's connections share the last settings."""

    def __init__(self, control, cwnd, ssthresh=None, min_rtt_ms=None, **settings):
        super().__init__(
            tcp_mstamp=10**9,
            snd_cwnd=cwnd,
            snd_ssthresh=ssthresh or cwnd,
            snd_cwnd_clamp=2**32 - 1,
            snd_nxt=cwnd * MSS,
            mss_cache=MSS,
            data_segs_out=cwnd,
            is_cwnd_limited=1,
        )
        self._library = _library(control)
        for name, value in programs.control(control).values(settings).items():
            ctypes.c_uint64.in_dll(self._library, name).value = value
        self.draw(1)
        self.find_in_maps(False)
        self.hook("init")
        if min_rtt_ms:
            self.sample(min_rtt_ms)

    def hook(self, name, *arguments):
        if hasattr(self._library, name):
            return getattr(self._library, name)(ctypes.byref(self), *arguments)
        return None

    def draw(self, number):
        """Fixes every random number from now on, as a share of the largest."""
        ctypes.c_uint32.in_dll(self._library, "next_random").value = int(number * (2**32 - 1))

    def find_in_maps(self, found):
        """Fixes whether a map holds the key that the control looks up."""
        ctypes.c_int.in_dll(self._library, "is_in_maps").value = found

    def sample(self, rtt_ms, segments=1):
        """The clock moves on by an RTT for each window."""
        self.tcp_mstamp += round(1000 * rtt_ms * segments / self.snd_cwnd)
        self.srtt_us = round(8000 * rtt_ms)
        self.hook("pkts_acked", (ctypes.c_int32 * 2)(segments, round(1000 * rtt_ms)))

    def ack(self, rtt_ms, segments=1):
        self.snd_una += segments * MSS
        self.sample(rtt_ms, segments)
        self.hook("cong_avoid", self.snd_una, segments)
        self.snd_nxt = self.snd_una + self.snd_cwnd * MSS

    def rounds(self, count, rtt_ms):
        """Acknowledges whole windows, and returns the window after each."""
        windows = []
        for _ in range(count):
            for _ in range(self.snd_cwnd):
                self.ack(rtt_ms)
            windows.append(self.snd_cwnd)
        return windows

    def lose(self):
        """A loss and its repair. Returns the window after them."""
        self.prior_cwnd = self.snd_cwnd
        self.snd_cwnd = self.snd_ssthresh = self.hook("ssthresh")
        return self.snd_cwnd

    def time_out(self):
        self.prior_cwnd = self.snd_cwnd
        self.snd_ssthresh = self.hook("ssthresh")
        self.hook("cwnd_event", CA_EVENT_LOSS)
        self.snd_cwnd = 1
        self.hook("set_state", TCP_CA_LOSS)
