"""No link that the config admits can take the embedded switch's other links down."""

from dataclasses import replace

import pytest

from rdctl.config.links import link_fault
from rdctl.model import Link
from rdctl.policies import POLICIES
from rdctl.targets.embedded.driver import MAX_BUFFER_BYTES, MAX_RATE_BPS
from tests.controller.rig import CONFIG
from tests.support.frames import R, udp
from tests.support.virtual import IN, OUT, SECOND, Rig, wire


@pytest.mark.parametrize("policy", POLICIES)
def test_a_huge_link_works_with_less_buffer_beside_another(policy):
    plan = wire()
    rig = Rig(plan)
    for rate_bps, span_s in ((400e9, 0.25), (400e9, 1), (MAX_RATE_BPS, 1)):
        huge = Link(IN, rate_bps, policy=policy, d_s=span_s, buffer_s=span_s)
        if link_fault(huge):
            assert policy == "mcp"
            return
        rig.reconfigure(replace(plan, links=(huge, *plan.links)))
        for port in (IN, OUT):
            rig.send(rig.now_ns + SECOND // 2, udp(R), port)
        assert sorted(left.port for left in rig.run(rig.now_ns + SECOND)) == [IN, OUT]
        queues = rig.switch.get_queues()["ports"][str(IN)]["queues"]
        assert MAX_BUFFER_BYTES / 64 < max(q["limit_bytes"] for q in queues) <= MAX_BUFFER_BYTES


def test_a_rate_that_the_switch_would_not_take_is_refused_at_check(site):
    site.config.write_text(CONFIG.replace("100Mbit", "10.1Tbit"))
    done = site.rdctl("check", site.config)
    assert done.returncode == 1
    assert "at most 10Tbit" in done.stderr
