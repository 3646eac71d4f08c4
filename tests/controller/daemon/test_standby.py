"""Of several controllers one is primary, and the commands reach it."""

import asyncio
import signal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rdcommon import yamlfile
from rdcommon.errors import UserError
from rdctl.config.loading import prepare
from rdctl.daemon.election import Bid, Candidate, is_rdctl
from rdctl.targets.p4runtime import Connection
from tests.controller.rig import CONFIG, fetch_metrics, free_address
from tests.support.lab import eventually

# At the usual period a busy machine does not make a live primary look silent.
STEADY = CONFIG.replace("period: 100ms\n", "")


def test_with_the_very_same_config_the_commands_follow_the_primary(site):
    metrics = free_address()
    switch, first = site.running(STEADY.replace("off", metrics))
    queue_sets = switch.queue_sets
    second = site.start()
    second.says("s1: standby")
    first.tick()
    assert first.reach("primary")
    assert switch.queue_sets == queue_sets
    first.ask("set", k="4", d="5ms")
    queues = switch.get_queues()

    # A primary that hangs keeps its stream and its socket, as one that has lost power does.
    first.signal(signal.SIGSTOP)
    assert second.reach("primary")["pipeline_pushes"] == 0
    assert (second.settings()["s1:2"], switch.get_queues()) == ((4, 5), queues)
    first.signal(signal.SIGCONT)
    first.says("s1: standby")
    second.ask("set", k="6")
    assert second.reach("primary")

    second.kill()
    first.reach("primary")
    assert first.settings()["s1:2"] == (6, 5)
    assert 'ratedelay_link_k{port="2",switch="s1"} 6.0' in fetch_metrics(metrics)


def test_controllers_started_together_agree_on_every_switch(site):
    switches = [site.switch() for _ in range(4)]
    lines = [
        f"  s{n}: {{target: embedded, address: '{switch.address}', links: {{1: {{rate: 1Gbit}}}}}}"
        for n, switch in enumerate(switches)
    ]
    site.config.write_text("\n".join(["metrics: off", "switches:", *lines]))
    daemons = [site.start(socket=site.directory / f"{n}.sock") for n in range(3)]
    for daemon in daemons:
        daemon.says("taking commands")

    def settled():
        states = [{s["state"] for s in daemon.ask("show")["switches"]} for daemon in daemons]
        wanted = [["primary"]] + [["standby"]] * (len(daemons) - 1)
        return sorted(map(sorted, states)) == wanted and daemons[states.index({"primary"})]

    for _ in range(2):
        primary = eventually(settled, 30)
        primary.kill()
        daemons.remove(primary)
    eventually(settled)


def test_a_higher_priority_takes_its_place_back_and_a_standby_refuses_set(site):
    _, spare = site.running(STEADY)
    preferred = site.directory / "preferred.yaml"
    preferred.write_text(site.config.read_text() + "priority: 200\n")
    for _ in range(2):
        chief = site.start(config=preferred, socket=site.directory / "preferred.sock")
        chief.reach("primary")
        spare.reach("standby")
        with pytest.raises(UserError, match="this controller is a standby"):
            spare.ask("set", k="3")
        assert spare.ask("show")["links"] == []
        chief.kill()
        spare.reach("primary")


def test_a_standby_that_is_promoted_before_its_bid_returns_keeps_its_stream(site):
    site.configure(site.switch())

    async def answers():
        async with Connection(prepare(yamlfile.read(site.config)).endpoints["s1"]) as connection:
            await connection.bid(1)
            messages = connection.messages()
            first = await anext(messages)
            bidding = asyncio.create_task(connection.bid(2))
            await asyncio.sleep(0)
            bidding.cancel()
            return first, await asyncio.wait_for(anext(messages), 10)

    assert [each.arbitration.election_id.low for each in asyncio.run(answers())] == [1, 2]


def test_a_lone_controller_that_restarts_never_says_that_another_is_primary(site):
    switch, daemon = site.running()
    for _ in range(2):
        daemon.signal(signal.SIGTERM)
        daemon.process.wait()
        eventually(lambda: not switch.server._arbiter._clients)
        daemon = site.start()
        daemon.reach("primary")
        assert "standby" not in daemon.log


LARGEST = (1 << 128) - 1
OUR_LARGEST = Bid(Candidate(0)).election_id | (1 << 112) - 1


@pytest.mark.parametrize("stray", [LARGEST, 1 << 127, OUR_LARGEST], ids=hex)
def test_a_client_that_bids_high_and_leaves_affects_one_switch_until_it_restarts(site, stray):
    other = site.switch()
    switch, daemon = site.running(
        STEADY + f"  s2: {{target: embedded, address: '{other.address}'}}\n"
    )
    daemon.reach("primary", "s2")
    ours = other.server._arbiter._highest

    async def visit():
        async with Connection(prepare(yamlfile.read(site.config)).endpoints["s1"]) as connection:
            await connection.bid(stray)
            await asyncio.to_thread(daemon.says, "s1: standby")

    asyncio.run(visit())
    daemon.reach("primary")
    for name, old in (("s1", switch), ("s2", other)):
        old.server.stop()
        daemon.reach("down", name)
        new = site.switch(old.address)
        daemon.reach("primary", name)
        assert new.server._arbiter._highest == ours
    assert "Traceback" not in daemon.log


@given(st.integers(0, 255), st.integers(0, LARGEST) | st.sampled_from([LARGEST, OUR_LARGEST]))
def test_a_bid_can_reach_any_id_and_leaves_the_other_switches_one_of_ours(priority, rival):
    bid = Bid(candidate := Candidate(priority))
    before = bid.election_id
    bid.outbid(rival)
    assert max(before, min(rival + 1, LARGEST)) <= bid.election_id <= LARGEST
    assert is_rdctl(Bid(candidate).election_id)


def test_equals_that_outbid_the_same_id_do_not_clash_and_the_elder_wins():
    candidates = [Candidate(100) for _ in range(3)]
    dead, elder, younger = map(Bid, candidates)
    for bid in (elder, younger):
        bid.outbid(dead.election_id)
    assert elder.election_id > younger.election_id > dead.election_id
    assert not candidates[2].outranks(elder.election_id)
    assert Bid(candidates[1]).election_id == elder.election_id


def test_another_kind_of_controller_is_not_mistaken_for_ours():
    assert not any(is_rdctl(election_id) for election_id in (0, 1, 10, 1 << 64, (1 << 128) - 1))
