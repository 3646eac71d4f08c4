"""What a new list of rules, or a new controller, does to the entries and the counters."""

import asyncio
import random

import pytest
from finsy.proto import p4r

from rdcommon.errors import UserError
from rdctl.loop import capacity
from rdctl.pipeline.p4info import Pipeline
from rdctl.policies.classifier import RULES_PER_PERIOD
from tests.controller.classify.kit import PLAN, RuleRig, plan, rule
from tests.support import rules
from tests.support.rules import Frame
from tests.support.virtual import program


def by_port(*numbers, **changes):
    """Rule n takes destination port n."""
    listed = [rule(f"r{n}", destination_port=n) | changes.get(f"r{n}", {}) for n in numbers]
    return {"rules": listed}


def to_ports(*numbers):
    return [Frame(ports=(0, number)) for number in numbers]


def test_a_counter_stays_with_its_rules_name():
    rig = RuleRig(by_port(1, 2, 3))
    rig.exchange(to_ports(1, 2, 2, 3, 3, 3))
    rig.reconfigure(plan(by_port(4, 3, 2, r2={"destination_port": 22, "class": "R"})))
    assert rig.packets() == {"r2": 2, "r3": 3}
    rig.exchange(to_ports(2, 22, 4))
    rig.reconfigure(plan(by_port(1, 5, 2, 4, 3)))
    assert rig.packets() == {"r2": 3, "r3": 3, "r4": 1}, "a rule that returns starts from zero"


def test_a_new_controller_finds_each_rules_counter_by_what_the_rule_matches():
    rig = RuleRig(by_port(1, 2, 3) | {"untrusted": 1})
    rig.exchange(to_ports(1, 2, 2, 3, 3, 3, 9))
    edited = by_port(4, 3, 2, r2={"destination_port": [2, 22], "remark": "EF"})
    rig.plan = plan(edited | {"untrusted": 1})
    rig.start_controller()
    assert rig.counts(0).keys() == {"r2", "r3", "untrusted"}
    assert rig.packets() == {"r2": 2, "r3": 3, "untrusted": 1}


def test_overlapping_rules_that_trade_places_while_no_controller_runs_keep_their_counters():
    one, other = rule("one", destination_port=[1, 3]), rule("other", destination_port=[3, 5])
    rig = RuleRig({"rules": [one, other]})
    rig.exchange(to_ports(1, 3, 5))
    rig.plan = plan({"rules": [other, one]})
    rig.start_controller()
    assert rig.packets() == {"one": 2, "other": 1}


@pytest.mark.parametrize("seed", range(5))
def test_a_second_apply_writes_nothing(seed):
    rng = random.Random(seed)
    first, second = (rules.some_config(rng)[0] for _ in range(2))
    rig = RuleRig(first)
    rig.reconfigure(plan(second))
    assert rig.rule_writes()
    rig.reconfigure(plan(second))
    rig.counts()
    assert not rig.rule_writes()
    rig.start_controller()
    assert not rig.rule_writes()


def test_inserting_moving_or_removing_a_rule_writes_only_that_rules_entries():
    numbers = list(range(1, 201))
    rig = RuleRig(by_port(*numbers))
    for order, writes in (
        ([500, *numbers], 2),  # its counter and its entry
        ([*numbers[:99], 500, *numbers[99:]], 2),
        (numbers, 1),
    ):
        rig.rule_writes()
        rig.reconfigure(plan(by_port(*order)))
        assert len(rig.rule_writes()) == writes


def test_the_order_holds_when_insertions_use_up_the_priorities_between_two_rules():
    def nested(count):
        inner = [rule(f"r{n}", destination_port=f"0-{n}") for n in range(1, count)]
        return {"rules": [rule("r0", destination_port=0), *inner, rule("last", protocol="udp")]}

    rig = RuleRig(nested(1))
    for count in range(2, 40):
        rig.reconfigure(plan(nested(count)))
    rig.exchange(to_ports(*range(40)))
    assert rig.packets() == {**{f"r{n}": 1 for n in range(39)}, "last": 1}


@pytest.mark.parametrize("seed", range(6))
def test_after_each_write_of_a_reload_a_frame_meets_the_old_rules_or_the_new(seed):
    """Each rule leaves a DSCP of its own, which shows which of them took a frame."""
    rng = random.Random(seed)
    boundary = {"untrusted": {"ports": [1], "remark": 1}}
    pool = []
    while len(pool) < 9:
        pool += rules.some_config(rng, rules=1, most_entries=8)[0]["rules"]
    pool = [own | {"remark": 50 + number} for number, own in enumerate(pool)]

    def some_of_them():
        while True:
            config = boundary | {"rules": rng.sample(pool, 6)}
            try:
                return config, plan(config)
            except ValueError:
                continue

    (old, _), (new, new_plan) = some_of_them(), some_of_them()
    frames = [rules.some_frame(rng, serial) for serial in range(100)]
    allowed = [{rules.leaving(config, frame) for config in (old, new)} for frame in frames]
    rig = RuleRig(old)

    async def write_one_by_one(updates):
        for update in updates:
            rig.switch.service.write([update])
            left = rig.exchange(frames, controller=False)
            assert all(frame in own for frame, own in zip(left, allowed, strict=True))

    rig.client.write = write_one_by_one
    rig.reconfigure(new_plan)
    assert rig.exchange(frames, controller=False) == [rules.leaving(new, own) for own in frames]
    assert any(len(own) == 2 for own in allowed)


def test_a_full_table_can_be_replaced_whole():
    def full(first):
        return {"rules": [rule("all", destination_port=list(range(first, first + 8192, 2)))]}

    rig = RuleRig(full(0))
    rig.reconfigure(plan(full(1)))
    rig.exchange(to_ports(0, 1, 8191))
    assert rig.packets() == {"all": 2}


def test_a_thousand_rules_take_turns_to_be_read():
    rig = RuleRig(by_port(*range(1000)))
    rig.exchange(to_ports(*range(1000)))
    cells, read = [], rig.client.read_encoded

    async def counting(request):
        counter = rig.pipeline.counters["rd_ruled.cells"].preamble.id
        entities = p4r.ReadRequest.FromString(request).entities
        cells.append(sum(own.counter_entry.counter_id == counter for own in entities))
        return await read(request)

    rig.client.read_encoded = counting
    assert rig.counts(1.6) == {f"r{n}": (1, 64) for n in range(1000)}
    assert (max(cells), sum(cells)) == (RULES_PER_PERIOD, 1000)


def test_the_entries_go_with_the_rules_whether_or_not_a_controller_saw_them_go():
    for remove in (RuleRig.reconfigure, lambda rig, _: rig.start_controller()):
        rig = RuleRig(by_port(1) | {"untrusted": 1})
        rig.plan = PLAN
        remove(rig, PLAN)
        assert not rig.table("rd_rules")
        assert "rules" not in rig.loop.extension_status()


def test_new_rules_leave_the_links_measurements_alone():
    rig = RuleRig(by_port(1))
    rig.stream(bytes(Frame()), 100e3, 0, 1e9)
    rig.run(1e9)
    before = rig.status
    rig.reconfigure(plan(by_port(2)))
    assert rig.status == before
    assert before.classes.R.rate_bps > 0


def test_a_pipeline_without_the_table_runs_any_config_without_rules():
    rig = RuleRig(None)
    p4info = type(program()[0])()
    p4info.CopyFrom(program()[0])
    [table] = (own for own in p4info.tables if own.preamble.name == "rd_rules")
    table.size = 2
    with pytest.raises(UserError, match="need 3 table entries, and the switch holds 2;"):
        capacity.check(Pipeline(p4info), plan(by_port(1, 2, 3)), rig.queues)

    p4info.tables.remove(table)
    rig.pipeline = Pipeline(p4info)
    rig.start_controller()
    assert len(rig.exchange([Frame()])) == 1
    for config in (by_port(1), {"untrusted": 1}):
        with pytest.raises(UserError, match="rd_rules, which this pipeline was built without"):
            asyncio.run(rig.loop.reconfigure(plan(config)))
