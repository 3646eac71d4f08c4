"""What a reload, a lost switch, a restart and a takeover do to a rate that `rdctl set` gave."""

import signal

from tests.controller.rig import CONFIG
from tests.support.lab import eventually


def rate_mbit(switch):
    return switch.get_queues()["ports"]["2"]["rate_bps"] / 1e6


def set_rate(daemon):
    daemon.ask("set", rate="5Mbit", scope="s1:2")


def test_a_reload_keeps_it_unless_the_file_now_says_otherwise(site):
    switch, daemon = site.running()
    edits = [
        ("k: 2", "k: 3", 5),
        ("      1: {rate: 100Mbit}\n", "", 5),
        ("20Mbit", "30Mbit", 30),
        ("d: 10ms", "d: 1ms", 30),
    ]
    for number, (old, new, mbit) in enumerate(edits, 1):
        set_rate(daemon)
        site.edit(old, new)
        daemon.signal(signal.SIGHUP)
        eventually(lambda n=number: daemon.log.count("SIGHUP: read") == n)
        daemon.tick()
        assert rate_mbit(switch) == mbit
    assert "s1:2: rate 5Mbit -> 30Mbit (SIGHUP)" in daemon.log


def test_it_outlasts_a_restart_of_the_switch_but_not_of_the_controller(site):
    switch, daemon = site.running()
    switch.server.stop()
    daemon.reach("down")
    set_rate(daemon)
    switch = site.switch(switch.address)
    daemon.reach("primary")
    assert rate_mbit(switch) == 5
    daemon.kill()
    assert rate_mbit(switch) == 5
    site.start().reach("primary")
    eventually(lambda: rate_mbit(switch) == 20)


def test_whoever_takes_over_starts_from_the_configs_rate(site):
    switch, spare = site.running(CONFIG.replace("period: 100ms\n", ""))
    set_rate(spare)
    preferred = site.directory / "preferred.yaml"
    preferred.write_text(site.config.read_text() + "priority: 200\n")
    chief = site.start(config=preferred, socket=site.directory / "preferred.sock")
    chief.reach("primary")
    eventually(lambda: rate_mbit(switch) == 20)
    chief.kill()
    spare.reach("primary")
    spare.tick()
    assert rate_mbit(switch) == 20
