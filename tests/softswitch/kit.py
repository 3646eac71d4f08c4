"""Frames and P4Runtime messages for the probe program. Run as a module, it recompiles that."""

import enum
import functools
import json
import struct
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from finsy.proto import p4i, p4r
from google.protobuf import text_format

from rdswitch.virtual import VirtualSwitch

PROBE = Path(__file__).parent / "probe"
JSON = PROBE / "probe.json"
P4INFO = PROBE / "probe.p4info.txtpb"
RDSWITCH = [sys.executable, "-m", "rdswitch"]
INSERT, MODIFY, DELETE = p4r.Update.INSERT, p4r.Update.MODIFY, p4r.Update.DELETE

Op = enum.IntEnum(
    "Op",
    "FORWARD EXACT TERNARY LPM RANGE FIXED KEYLESS COUNT SWAP RANDOM DIGEST CRC32 CRC16 FLOOD "
    "EGRESS_DROP EXIT TAG PARSE_TAG CHECKSUM",
    start=0,
)
HEADER = struct.Struct("!BBHH16sQ6s6s")


class Reply(NamedTuple):
    queue: int
    key: int
    result: int
    arrived_us: int
    left_us: int
    rest: bytes


def frame(op=Op.FORWARD, *, queue=0, port=2, key=0, address=0, result=0, rest=b"", size=0):
    header = HEADER.pack(op, queue, port, key, address.to_bytes(16), result, b"", b"")
    return (header + rest).ljust(size, b"\0")


def reply(departure):
    _, queue, _, key, _, result, arrived, left = HEADER.unpack_from(departure.frame)
    times = int.from_bytes(arrived), int.from_bytes(left)
    return Reply(queue, key, result, *times, departure.frame[HEADER.size :])


def p4info():
    return text_format.Parse(P4INFO.read_text(), p4i.P4Info())


def document():
    return json.loads(JSON.read_text())


def probe_switch(ports=(1, 2, 3), **options):
    switch = VirtualSwitch(ports, **options)
    switch.service.set_pipeline(p4info(), JSON.read_bytes())
    return switch


def send(switch, data):
    switch.inject(switch.now_ns, 1, data)
    return switch.run_until(switch.now_ns)


def ask(switch, op, **fields):
    (departure,) = send(switch, frame(op, **fields))
    return reply(departure)


@functools.cache
def id_of(alias):
    info = p4info()
    everything = [*info.tables, *info.actions, *info.counters, *info.digests]
    return next(item.preamble.id for item in everything if item.preamble.alias == alias)


def number(value):
    return value if isinstance(value, bytes) else value.to_bytes(16).lstrip(b"\0") or b"\0"


def entry(table, *matches, answer=None, **options):
    """Each match is a dict such as {"exact": {...}}, or None to leave that field out."""
    message = p4r.TableEntry(table_id=id_of(table), **options)
    for field_id, match in enumerate(matches, 1):
        if match is not None:
            message.match.add(field_id=field_id, **match)
    if answer is not None:
        message.action.action.action_id = id_of("answer")
        message.action.action.params.add(param_id=1, value=number(answer))
    return p4r.Entity(table_entry=message)


def exact(value):
    return {"exact": {"value": number(value)}}


def ternary(value, mask):
    return {"ternary": {"value": number(value), "mask": number(mask)}} if mask else None


def lpm(value, length):
    return {"lpm": {"value": number(value), "prefix_len": length}}


def between(low, high):
    return {"range": {"low": number(low), "high": number(high)}}


def counter(index=None, **options):
    index = None if index is None else {"index": index}
    return p4r.Entity(counter_entry={"counter_id": id_of("cells"), "index": index, **options})


def digest(**config):
    return p4r.Entity(digest_entry={"digest_id": id_of("sample_t"), "config": config})


def group(group_id, *replicas):
    members = [{"port": number(port), "instance": instance} for port, instance in replicas]
    message = {"multicast_group_id": group_id, "replicas": members}
    return p4r.Entity(packet_replication_engine_entry={"multicast_group_entry": message})


def write(switch, kind, *entities):
    switch.service.write([p4r.Update(type=kind, entity=entity) for entity in entities])


@contextmanager
def running(*arguments, **options):
    """An rdswitch process that is ready, and what it said after "ready"."""
    command = [*RDSWITCH, *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            line = process.stdout.readline()
            assert line.startswith("ready")
            yield process, line.removeprefix("ready").strip()
        finally:
            process.terminate()


if __name__ == "__main__":
    command = ["p4c-bm2-ss", "--p4runtime-files", P4INFO.name, "-o", JSON.name, "probe.p4"]
    subprocess.run(command, cwd=PROBE, check=True)
    tree = json.loads(
        JSON.read_text(), object_hook=lambda node: {k: node[k] for k in node if k != "source_info"}
    )
    JSON.write_text(json.dumps(tree, separators=(",", ":")) + "\n")
