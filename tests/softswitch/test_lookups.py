"""Large tables give what a plain scan of their entries gives, through any history of writes."""

import json
import random

import pytest

from rdswitch.virtual import VirtualSwitch
from tests.softswitch import kit
from tests.softswitch.kit import DELETE, INSERT, MODIFY, Op, ask, entry, write

# Few values, so that entries overlap. They differ in every byte.
BASES = [random.Random(seed).getrandbits(128) for seed in range(6)]


def near(rng, address):
    return address ^ rng.choice([0, 1, 1]) << rng.randrange(128)


def prefix_mask(length):
    return (1 << length) - 1 << 128 - length


class Ternary:
    """A rule is its rank and then its match. It is found again by both."""

    table, op = "by_ternary", Op.TERNARY

    def rule(self, rng):
        sparse = rng.getrandbits(128) & rng.getrandbits(128)
        mask = rng.choice([prefix_mask(rng.randrange(129)), sparse, 0xFF << 8 * rng.randrange(16)])
        return rng.randrange(1, 300), near(rng, rng.choice(BASES)) & mask, mask, rng.random() < 0.02

    def matches(self, rank, value, mask, key):
        return [kit.ternary(value, mask), kit.exact(int(key))], rank

    def probe(self, rng, rule):
        address = rule[1] | rng.choice([*BASES, rng.getrandbits(128)]) & ~rule[2]
        return {"address": near(rng, address), "key": rule[3]}

    def hits(self, rule, address, key):
        return address & rule[2] == rule[1] and key == rule[3]


class Lpm:
    table, op = "by_lpm", Op.LPM

    def rule(self, rng):
        length = rng.randrange(1, 129)
        return length, near(rng, rng.choice(BASES)) & prefix_mask(length)

    def matches(self, length, value):
        return [kit.lpm(value, length)], 0

    def probe(self, rng, rule):
        return {"address": near(rng, rule[1])}

    def hits(self, rule, address):
        return address & prefix_mask(rule[0]) == rule[1]


class Range:
    table, op = "by_range", Op.RANGE

    def rule(self, rng):
        low = rng.randrange(1, 1 << 16)
        span = rng.choice([0, 1, 254, 255, 256, rng.randrange(700)])
        return rng.randrange(1, 300), low, min(low + span, 0xFFFF)

    def matches(self, rank, low, high):
        return [kit.between(low, high)], rank

    def probe(self, rng, rule):
        return {"key": (rng.choice(rule[1:]) + rng.choice([-256, -1, 0, 1, 256])) & 0xFFFF}

    def hits(self, rule, key):
        return rule[1] <= key <= rule[2]


@pytest.mark.parametrize("kind", [Ternary(), Lpm(), Range()], ids=lambda kind: kind.table)
@pytest.mark.parametrize("seed", range(2))
def test_the_oldest_of_the_best_matching_entries_wins(kind, seed):
    rng, switch, answers, seen = random.Random(seed), kit.probe_switch(), {}, []

    def put(update, rule):
        answers[rule] = rng.randrange(1, 4096)
        matches, priority = kind.matches(*rule)
        write(switch, update, entry(kind.table, *matches, answer=answers[rule], priority=priority))
        if update == DELETE:
            del answers[rule]

    # Either side of where a scan gives way to the sieve, and of where that needs a second group.
    for size in (8, 9, 70, 512, 513, 1000, 511, 600, 3, 0, 20):
        while len(answers) < size:
            seen.append(kind.rule(rng))
            put(MODIFY if seen[-1] in answers else INSERT, seen[-1])
        for rule in rng.sample(list(answers), len(answers) - size):
            put(DELETE, rule)
        for rule in rng.sample(list(answers), size // 10):
            put(MODIFY, rule)
        for rule in rng.choices(seen, k=60) + list(answers)[-20:]:
            fields = kind.probe(rng, rule)
            hits = [each for each in answers if kind.hits(each, **fields)]
            best = max(hits, key=lambda hit: hit[0], default=None)
            assert ask(switch, kind.op, **fields).result == answers.get(best, 0)


@pytest.mark.parametrize("count", [32, 33], ids=["compiled in", "in the core"])
def test_constant_entries_match_by_priority(count):
    rng, document = random.Random(count), kit.document()
    [table] = [t for t in document["pipelines"][0]["tables"] if t["name"].endswith("fixed")]
    rules = [(rng.getrandbits(6) & mask, mask) for mask in rng.sample(range(1, 64), count)]
    table["entries"] = [
        {
            "match_key": [{"match_type": "ternary", "key": hex(value), "mask": hex(mask)}],
            "action_entry": {**table["entries"][0]["action_entry"], "action_data": [hex(10 + n)]},
            "priority": n + 1,
        }
        for n, (value, mask) in enumerate(rules)
    ][::-1]
    switch = VirtualSwitch([1, 2])
    switch.service.set_pipeline(kit.p4info(), json.dumps(document).encode())
    for key in range(64):
        hits = (10 + n for n, (value, mask) in enumerate(rules) if key & mask == value)
        assert ask(switch, Op.FIXED, key=key).result == next(hits, 3)
