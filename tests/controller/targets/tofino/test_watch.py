"""`rdctl flows` over BF Runtime. The test plays the chip: it sends samples and counts packets."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import pytest

from rdcommon.errors import UserError
from rdctl.cli.flows import fetch
from rdctl.pipeline.constants import BRIDGE_BYTES, P4
from rdctl.pipeline.watching import FATE_BITS, FATES, LINKS, SIDES
from tests.controller.targets.tofino.kit import Owner, built_for, config, one_chip
from tests.support.lab import eventually

pytestmark = [pytest.mark.sde, one_chip]

PORTS = {port: {"speed": "10G"} for port in (0, 8)}
SAMPLE = {
    **{"source": 0x20010DB8 << 96 | 1, "destination": 0x20010DB8 << 96 | 2, "ports": 5 << 16 | 6},
    **{"protocol": 17, "form": P4["RD_FORM_IPV6"], "port": 8, "flow": 0xBEEF},
    **{"grade": P4["RD_YOUNG"], "class": 1},
}
FATED = {
    "queued": 90,
    "refused": 3,
    "excess": 7,
    "forwarded": 70,
    "marked": 5,
    "early": 4,
    "late": 2,
}


@pytest.fixture
def run(site, switch, install):
    def run(forwarding="{pairs: [[0, 8]]}"):
        switch.load(dict.fromkeys("ab", built_for(switch)), scopes={"a": [0, 2], "b": [1, 3]})
        body = f"forwarding: {forwarding}, links: {{8: {{rate: 1Gbit}}}}"
        site.config.write_text(config(switch, install, body, ports=PORTS))
        daemon = site.start()
        daemon.reach("primary")
        return daemon

    return run


def watch(daemon, switch):
    """One flow of 1,000-byte frames enters by pipeline b, and leaves by a."""

    def sample_until_counting():
        switch.digest(**SAMPLE)
        switch.digest(**SAMPLE | {"port": 0, "flow": 1})
        with switch.lock:
            if switch.tables[f"b.{LINKS}"].entries.get((8,)) != ("rd_watch", {"counts": 1}):
                return result.done()
            for pipeline, side, extra in zip("ba", SIDES, (4, 4 + BRIDGE_BYTES), strict=True):
                [(match, _, params)] = switch.tables[f"{pipeline}.{side}.flows"].named()
                assert match == {"flow": 0xBEEF, "traffic_class": 1}
                for fate, code in FATES[side].items():
                    switch.tables[f"{pipeline}.{side}.fates.cells"].count(
                        params["number"] << FATE_BITS | code,
                        FATED[fate],
                        FATED[fate] * (1000 + extra),
                    )
            return True

    with ThreadPoolExecutor() as pool:
        result = pool.submit(fetch, partial(daemon.ask, "flows", duration="1s"))
        eventually(sample_until_counting, 30)
        return result.result()


def test_it_counts_a_flow_and_is_bound_only_meanwhile(run, switch, install):
    daemon = run()
    assert switch.bound is None
    for _ in range(2):
        report = watch(daemon, switch)
        [flow] = report["flows"]
        assert (flow["source"], flow["destination_port"], flow["class"]) == ("2001:db8::1", 6, "D")
        assert (flow["offered_bytes"], flow["bytes"], flow["marks"]) == (100_000, 75_000, 5)
        assert flow["drops"] == {"tail": 3 + 9, "late": 2, "early": 4, "flood": 7}
        # The shaper adds 35 bytes to a frame.
        assert flow["rate_bps"] == pytest.approx(75 * 1035 * 8 / report["seconds"], abs=2)
    assert not [
        name
        for name, table in switch.tables.items()
        if "watched" in name and "cells" not in name and table.entries
    ]

    eventually(lambda: switch.bound is None)
    with (
        closing(Owner(switch, install)),
        pytest.raises(UserError, match="Client ID 0 already owns"),
    ):
        watch(daemon, switch)
    assert daemon.health()["failures"] == 0
    assert "bridge" not in daemon.log


def test_the_bridge_goes_on_learning_after_a_watch(run, switch):
    daemon = run("{bridge: {ports: [0, 8]}}")
    assert len(watch(daemon, switch)["flows"]) == 1
    switch.digest(mac=0x020000000001, port=8)
    eventually(lambda: (0x020000000001,) in switch.tables["a.forward_destinations"].entries)
