"""Generated rules and frames, and a plain reading of docs/classification.md to judge them by."""

import ipaddress
import struct
from collections import Counter
from functools import cache, lru_cache
from typing import NamedTuple

from pydantic import ValidationError

from rdcommon.sections import LocatedError
from rdctl.classify import places
from rdctl.classify.classification import Classification
from rdctl.classify.patterns import products
from rdctl.classify.rules import Rule

TCP, UDP, ICMPV6 = 6, 17, 58
MACS = b"\2\0\0\0\0\3\2\0\0\0\0\1"
ARP, OTHER = 0x0806, 0x88B7
PREFIXES = [
    *("0.0.0.0/0", "10.0.0.0/8", "10.1.0.0/23", "10.1.1.7/32", "128.0.0.0/1"),
    *("::/0", "::/96", "2001:db8::/32", "2001:db8::a01:107/128", "8000::/1"),
]
ADDRESSES = {
    4: ["0.0.0.0", "10.1.1.7", "10.1.1.6", "10.1.2.0", "11.0.0.0", "255.255.255.255"],
    6: ["::", "::a01:107", "2001:db8::a01:107", "2001:db8::a01:106", "2001:db9::", "ff02::1"],
}
# Few values, so that rules and frames meet often, and at the ends of ranges.
NUMBERS = {
    "ingress_port": [1, 2],
    "vlan": [0, 7, 8, 100, 4095],
    "vlan_priority": [0, 1, 5, 7],
    "inner_vlan": [0, 7, 100, 4095],
    "protocol": [0, 1, TCP, UDP, 50, ICMPV6],
    **dict.fromkeys(("source_port", "destination_port", "either_port"), (0, 79, 80, 83, 96, 65535)),
    "dscp": [0, 10, 34, 45, 46, 48],
    "ecn": [0, 1, 2, 3],
}

_address, _network = cache(ipaddress.ip_address), cache(ipaddress.ip_network)


class Frame(NamedTuple):
    ingress_port: int = 1
    tags: tuple[tuple[int, int, int], ...] = ()
    """Each has a priority, a DEI bit and an ID."""
    version: int | None = 4
    ethertype: int = OTHER
    """If it has no version of IP."""
    wrapping: str | None = None
    source: str = "10.0.0.1"
    destination: str = "10.0.0.2"
    protocol: int = UDP
    ports: tuple[int, int] = (1000, 2000)
    dscp: int = 0
    ecn: int = 0
    hop_limit: int = 64
    oddity: str | None = None
    """IPv4's "options" or "fragment"."""
    serial: int = 0

    def __bytes__(self):
        kind, body = self.ethertype, b""
        if self.version:
            kind, body = {4: 0x0800, 6: 0x86DD}[self.version], self._ip()
            if self.wrapping == "PPPoE":
                protocol = {4: 0x21, 6: 0x57}[self.version]
                kind, body = 0x8864, struct.pack("!HHHH", 0x1100, 9, len(body) + 2, protocol) + body
            elif self.wrapping == "MPLS":
                kind, body = 0x8847, struct.pack("!II", 16 << 12 | 64, 17 << 12 | 0x140) + body
        tags = (struct.pack("!HH", 0x8100, p << 13 | dei << 12 | n) for p, dei, n in self.tags)
        frame = b"".join([MACS, *tags, kind.to_bytes(2), body])
        return frame.ljust(60, b"\0") + self.serial.to_bytes(4)

    def _ip(self):
        tos, payload = self.dscp << 2 | self.ecn, struct.pack("!HH16x", *self.ports)
        ends = b"".join(_address(end).packed for end in (self.source, self.destination))
        if self.version == 6:
            first = 6 << 28 | tos << 20 | 0xF0F0F
            return struct.pack("!IHBB", first, 20, self.protocol, self.hop_limit) + ends + payload
        options = b"\1\1\1\0" if self.oddity == "options" else b""
        start = struct.pack(
            "!BBHHHBB",
            0x45 + len(options) // 4,
            tos,
            40 + len(options),
            self.serial & 0xFFFF,
            0x2000 if self.oddity == "fragment" else 0,
            self.hop_limit,
            self.protocol,
        )
        return start + checksum(start + ends + options).to_bytes(2) + ends + options + payload

    @property
    def is_discovery(self):
        return (self.version, self.protocol, self.hop_limit) == (6, ICMPV6, 255)

    @lru_cache(maxsize=1024)  # noqa: B019 (a frame is a plain value)
    def values(self):
        """What it has for each key of a rule."""
        tags = [[], []]
        tags[: len(self.tags)] = ([tag] for tag in self.tags)
        found = {
            "ingress_port": [self.ingress_port],
            "vlan": [tag[2] for tag in tags[0]],
            "vlan_priority": [tag[0] for tag in tags[0]],
            "inner_vlan": [tag[2] for tag in tags[1]],
        }
        if self.version:
            ends = [_address(end) for end in (self.source, self.destination)]
            found |= {"source": ends[:1], "destination": ends[1:], "either_address": ends}
            found |= {"protocol": [self.protocol], "dscp": [self.dscp], "ecn": [self.ecn]}
            if self.protocol in (TCP, UDP) and not self.oddity:
                found |= {"source_port": self.ports[:1], "destination_port": self.ports[1:]}
                found |= {"either_port": self.ports}
        return found


def checksum(data):
    total = sum(struct.unpack(f"!{len(data) // 2}H", data))
    while total >> 16:
        total = (total & 0xFFFF) + (total >> 16)
    return total ^ 0xFFFF


def _allows(item, value):
    if isinstance(item, int):
        return value == item
    if "/" in item:
        return value in _network(item)
    low, high = map(int, item.split("-"))
    return low <= value <= high


def matches(rule, frame):
    return all(
        any(_allows(item, value) for item in items for value in frame.values().get(key, ()))
        for key, items in rule.items()
        if key not in ("name", "class", "remark")
    )


class Fate(NamedTuple):
    counter: str | None
    class_name: str
    dscp: int


def fate(config, frame):
    """Under policy rd, with the default DSCPs. Every value of a rule must be a list."""
    boundary = config.get("untrusted") or {"ports": []}
    untrusted = frame.ingress_port in boundary["ports"]
    rewritten = boundary.get("remark", frame.dscp) if untrusted else frame.dscp
    for rule in config["rules"]:
        reads_marks = rule.keys() & {"dscp", "ecn", "vlan_priority"}
        if matches(rule, frame) and not (untrusted and reads_marks and "ingress_port" not in rule):
            dscp = rule.get("remark", frame.dscp if "dscp" in rule else rewritten)
            return Fate(rule["name"], rule["class"], dscp)
    if not frame.version:
        return Fate(None, "control" if frame.ethertype == ARP else "R", frame.dscp)
    if untrusted:
        return Fate("untrusted", "control" if frame.is_discovery else "R", rewritten)
    if frame.ecn & 1 or (frame.dscp in (45, 46) and not frame.is_discovery):
        return Fate(None, "D", frame.dscp)
    return Fate(
        None, "control" if frame.is_discovery or frame.dscp in (48, 56) else "R", frame.dscp
    )


def leaving(config, frame):
    return bytes(frame._replace(dscp=fate(config, frame).dscp))


def totals(config, frames):
    """Packets and bytes by the counter's name."""
    packets, sizes = Counter(), Counter()
    for frame in frames:
        if name := fate(config, frame).counter:
            packets[name] += 1
            sizes[name] += len(bytes(frame))
    return {name: (packets[name], sizes[name]) for name in packets}


def some_frame(rng, serial):
    def number(key):
        return rng.choice(NUMBERS[key])

    version = rng.choice([4, 4, 4, 6, 6, None])
    protocol = rng.choice([TCP, UDP, number("protocol")])
    tags = [(number("vlan_priority"), rng.randrange(2), number("vlan")) for _ in range(2)]
    return Frame(
        ingress_port=number("ingress_port"),
        tags=tuple(tags[: rng.randrange(3)]),
        version=version,
        ethertype=rng.choice([ARP, OTHER]),
        # Under MPLS, IP is recognised only with the usual headers.
        wrapping=rng.choice([None, None, "PPPoE", "MPLS" if protocol == UDP else None]),
        source=rng.choice(ADDRESSES[version or 4]),
        destination=rng.choice(ADDRESSES[version or 4]),
        protocol=protocol,
        ports=(number("source_port"), number("source_port")),
        dscp=number("dscp"),
        ecn=number("ecn"),
        hop_limit=rng.choice([64, 255]),
        oddity=rng.choice([None, None, "options", "fragment"])
        if version == 4 and protocol != UDP
        else None,
        serial=serial,
    )


def some_rule(rng, name):
    def item(key):
        if key not in NUMBERS:
            return rng.choice(PREFIXES)
        low, high = sorted(rng.choices(NUMBERS[key], k=2))
        return f"{low}-{high}" if rng.random() < 0.3 else low

    keys = rng.sample([*NUMBERS, "source", "destination", "either_address"], rng.randint(1, 3))
    rule = {key: [item(key) for _ in range(rng.randint(1, 2))] for key in keys}
    rule |= {"name": name, "class": rng.choice(["R", "D", "control"])}
    return rule | ({"remark": rng.randrange(64)} if rng.random() < 0.4 else {})


def block(config):
    found = Classification.model_validate(config)
    found.check()
    return found


def entries(config):
    """For a switch without a controller. Also gives each counter's name, by its cell."""
    steps = block(config).steps
    own = places.assign([step.name for step in steps], {}, {}, len(steps))
    return places.entries(steps, own), {place.cell: name for name, place in own.items()}


def some_config(rng, rules=8, most_entries=60):
    """Also gives the configs that were refused on the way, because their last rule was dead.

    `most_entries` is for each rule.
    """
    boundary = {"ports": [1]} | rng.choice([{}, {"remark": rng.choice([0, 8])}])
    config, dead = {"rules": []} | ({"untrusted": boundary} if rng.random() < 0.7 else {}), []
    probes = [some_frame(rng, serial)._replace(ingress_port=1) for serial in range(20)]
    while len(config["rules"]) < rules and len(dead) < 50:
        rule = some_rule(rng, f"r{rng.getrandbits(24)}")
        # A wide rule near the top would leave the others untried.
        if len(config["rules"]) < rules - 2 and sum(matches(rule, own) for own in probes) > 6:
            continue
        longer = config | {"rules": [*config["rules"], rule]}
        try:
            if sum(own.size for own in products(Rule.model_validate(rule))) <= most_entries:
                block(longer)
                config = longer
        except LocatedError as error:
            if "never match" in str(error):
                dead.append(longer)
        except ValidationError:
            continue
    return config, dead
