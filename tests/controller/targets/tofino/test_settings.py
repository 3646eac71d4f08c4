"""A Tofino's keys in the config file."""

import pytest

from rdcommon import yamlfile
from rdcommon.errors import UserError
from rdctl.config.loading import prepare


@pytest.fixture
def endpoint(tmp_path):
    def endpoint(keys):
        text = f"switches: {{s1: {{{keys}}}}}"
        return prepare(yamlfile.Document.parse(tmp_path / "c.yaml", text)).endpoints["s1"]

    return endpoint


@pytest.mark.parametrize(
    ("keys", "address", "is_bfrt"),
    [
        ("", "127.0.0.1:50052", True),
        ("tofino: {bfrt_port: 50060}", "127.0.0.1:50060", True),
        ("address: 'box:50052'", "box:50052", True),
        ("address: '[::1]:50060', tofino: {bfrt_port: 50060}", "[::1]:50060", True),
        ("address: '127.0.0.1:9559'", "127.0.0.1:9559", False),
    ],
)
def test_bf_runtime_is_the_default_and_another_port_is_p4runtimes(endpoint, keys, address, is_bfrt):
    found = endpoint(f"target: tofino, {keys}")
    assert (found.address, bool(found.shared_api)) == (address, is_bfrt)
    assert found.new_driver().traits.reads_whole_counters != is_bfrt


@pytest.mark.parametrize(
    ("keys", "error"),
    [
        ("target: embedded", "switches.s1: 'address' is missing; add it"),
        ("target: tofino, pipeline: build", "pipeline: over BF Runtime the controller uses the"),
        (
            "target: tofino, tofino: {queues: {R: 1}}",
            "R and D both have queue 1; give each its own",
        ),
        ("target: tofino, tofino: {queues: {priority: 8}}", "less than or equal to 7"),
        ("target: tofino, tofino: {queues: {D: true}}", "should be a valid integer"),
        ("target: tofino, tofino: {queues: {d: 2}}", "unknown key; the keys here are R, D,"),
    ],
)
def test_a_slip_is_named(endpoint, keys, error):
    with pytest.raises(UserError, match=error):
        endpoint(keys)


@pytest.mark.parametrize("speed", ["1G", "10G", "25G", "40G", "50G", "100G", "200G", "400G"])
def test_a_rate_above_its_ports_speed_is_refused_without_a_switch(endpoint, speed):
    def keys(rate):
        ports = f"tofino: {{ports: {{8: {{speed: {speed}}}}}}}"
        return f"target: tofino, {ports}, links: {{8: {{rate: {rate}Gbit}}}}"

    assert endpoint(keys(speed[:-1]))
    with pytest.raises(UserError, match=rf"links\.8: rate .* is above its speed, {speed}bit"):
        endpoint(keys(speed[:-1] + ".1"))
