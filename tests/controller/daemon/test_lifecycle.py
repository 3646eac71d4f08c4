"""Starting, reloading and reconnecting: what is done to a switch, and what it is spared."""

import signal
import socket
import subprocess

import pytest
from finsy.proto import p4r

from rdcommon.errors import UserError
from rdctl.pipeline.p4info import Pipeline
from tests.controller.rig import CONFIG, free_address
from tests.support import virtual
from tests.support.lab import eventually


def entries(switch):
    found = switch.service.read([p4r.Entity(table_entry=p4r.TableEntry())])
    return sorted(entity.SerializeToString() for entity in found)


def second_switch(address):
    return f"  s2: {{target: embedded, address: '{address}', links: {{3: {{rate: 1Gbit}}}}}}\n"


def test_applying_the_same_config_again_writes_only_the_epoch_and_the_lease(site):
    switch, first = site.running()
    first.ask("set", k="3")
    first.signal(signal.SIGTERM)
    assert (first.process.wait(10), site.socket.exists()) == (0, False)
    switch.updates.clear()

    second = site.start()
    assert second.reach("primary")["pipeline_pushes"] == 0
    second.signal(signal.SIGHUP)
    second.says("SIGHUP: read")
    second.tick()
    tables = Pipeline(virtual.program()[0]).tables
    periodic = {tables[name].preamble.id for name in ("rd_epoch", "rd_lease")}
    assert {update.entity.table_entry.table_id for update in switch.updates} == periodic
    assert second.settings()["s1:2"] == (3, 10)


def test_a_switch_that_comes_back_is_restored_whatever_it_has_lost(site):
    switch, daemon = site.running()
    before = entries(switch), switch.get_queues()

    def restored():
        return (entries(switch), switch.get_queues()) == before

    for has_pipeline, pushes in ((False, 2), (True, 2)):
        switch.server.stop()
        daemon.reach("down")
        assert daemon.ask("set", k="2")["pending"] == ["s1"]
        switch = site.switch(switch.address, loaded=virtual.program() if has_pipeline else None)
        assert daemon.reach("primary")["pipeline_pushes"] == pushes
        eventually(restored)

    # The tables are wiped under a connection that stays up.
    switch.service.set_pipeline(*virtual.program())
    eventually(restored)


def test_a_different_program_is_wiped_only_when_asked_and_only_once(site):
    p4info, device_config = virtual.program()
    theirs = p4info, device_config + b"\n"
    switch = site.configure(site.switch(loaded=theirs))

    careful = site.start()
    assert "--replace-pipeline" in careful.reach("down")["error"]
    assert (switch.updates, switch.queue_sets, careful.health()["pipeline_pushes"]) == ([], 0, 0)
    careful.kill()

    bold = site.start("--replace-pipeline")
    assert bold.reach("primary")["pipeline_pushes"] == 1
    switch.service.set_pipeline(*theirs)
    bold.says("it runs a different P4 program")
    assert bold.health()["pipeline_pushes"] == 1


def test_sighup_follows_a_good_file_and_a_bad_one_changes_nothing(site):
    switch, daemon = site.running()
    good, queues = site.config.read_text(), switch.get_queues()
    for text, cause in (
        (good.replace("10ms", "10"), "ratedelay.yaml:6: defaults.d: 10 has no unit"),
        (good + "      9: {rate: 1Gbit}\n", "s1: the switch has no port 9"),
        (None, "No such file"),
    ):
        site.config.write_text(text) if text else site.config.unlink()
        daemon.signal(signal.SIGHUP)
        daemon.says(cause)
        daemon.tick(2)
        assert (daemon.ask("show")["config_ok"], switch.get_queues()) == (False, queues)

    better = good.replace("k: 2", "k: 5").replace("      1: {rate: 100Mbit}\n", "")
    site.config.write_text(better + second_switch(site.switch().address))
    daemon.signal(signal.SIGHUP)
    eventually(lambda: daemon.settings() == {"s1:2": (5, 10), "s2:3": (5, 10)})
    assert "s1:1: no longer managed (SIGHUP)" in daemon.log
    assert "s1:2: k 2 -> 5 (SIGHUP)" in daemon.log

    site.config.write_text(better)
    daemon.signal(signal.SIGHUP)
    eventually(lambda: daemon.health("s2") is None)
    assert daemon.ask("show")["config_ok"]
    assert daemon.health()["failures"] == 0


def test_a_hung_switch_a_dead_one_and_a_taken_metrics_port_delay_no_other(site):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        hung = f"127.0.0.1:{mute.getsockname()[1]}"
        others = second_switch(hung) + second_switch(free_address()).replace("s2", "s3")
        _, daemon = site.running(CONFIG.replace("off", hung) + others)
        daemon.reach("down", "s3")
        daemon.tick()
        assert daemon.ask("set", k="3")["pending"] == ["s2", "s3"]
        assert "DEADLINE_EXCEEDED" in daemon.reach("down", "s2")["error"]
        # A loop held up by s2 would make one tick for each 2 s deadline.
        eventually(lambda: daemon.health()["ticks"] > 10, timeout_s=10)
    assert daemon.settings()["s1:1"] == (3, 10)
    assert f"no metrics until {hung}" in daemon.log
    assert daemon.log.count("s3: connecting failed") == 1


@pytest.mark.live
def test_a_set_that_a_full_or_read_only_disk_cannot_store_is_not_applied(site):
    disk = site.directory / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4k", "none", disk], check=True)
    try:
        site.config = disk / "ratedelay.yaml"
        switch, daemon = site.running()
        text, queues = site.config.read_text(), switch.get_queues()
        for cause in ("No space left on device", "read-only"):
            with pytest.raises(UserError, match=f"not applied.*{cause}"):
                daemon.ask("set", d="5ms")
            daemon.tick(2)
            assert (site.config.read_text(), switch.get_queues()) == (text, queues)
            assert list(disk.iterdir()) == [site.config]
            subprocess.run(["mount", "-o", "remount,ro", disk], check=True)
    finally:
        subprocess.run(["umount", disk], check=True)


def test_check_connect_lists_what_is_missing_and_changes_nothing(site):
    text = CONFIG + "      8: {rate: 1Gbit}\n      9: {rate: 1Gbit}\n"
    switch = site.configure(site.switch(), text + second_switch(free_address()))
    done = site.rdctl("check", "--connect", site.config)
    assert (done.returncode, done.stderr) == (1, "rdctl: not ready: s1, s2\n")
    for problem in ("s1: the switch has no port 8", "has no port 9", "s2: P4Runtime at 127.0.0.1"):
        assert problem in done.stdout
    assert switch.queue_sets == 0
    with pytest.raises(Exception, match="pipeline"):
        entries(switch)


def test_a_file_where_the_socket_should_be_is_left_alone(site):
    site.configure(site.switch())
    done = site.rdctl("run", site.config, "--socket", site.config)
    assert (done.returncode, "is not a socket" in done.stderr) == (1, True)
    assert site.config.read_text().startswith("# The edge.")


def test_set_takes_no_earlier_set_for_an_edit(site):
    _, daemon = site.running(CONFIG.replace("100Mbit}", "100Mbit, policy: droptail}"))
    assert not any(daemon.ask("set", k=k)["unloaded_edits"] for k in "34")
