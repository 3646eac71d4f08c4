"""What a user without the SDE is told."""

import asyncio

import pytest

from rdctl.targets.tofino.driver import TofinoQueues
from rdctl.targets.tofino.settings import TofinoSettings, device_port


def problems(**options):
    return asyncio.run(TofinoQueues(TofinoSettings(**options), "127.0.0.1:9559", 0).check([]))


def test_a_missing_client_is_one_line_with_its_mend(monkeypatch, tmp_path):
    monkeypatch.delenv("SDE_INSTALL", raising=False)
    [unset], [empty] = problems(), problems(sde_install=tmp_path)
    assert "needs the SDE's BF Runtime client; set tofino.sde_install or $SDE_INSTALL" in unset
    assert empty.startswith(f"{tmp_path} has no lib*/python3*/site-packages/tofino/bfrt_grpc")


@pytest.mark.parametrize("port", [-1, 72, 127, 456, 512])
def test_a_number_that_is_no_device_port_is_refused(port):
    with pytest.raises(ValueError, match="not a Tofino device port"):
        device_port(port)


@pytest.mark.parametrize("port", [0, 71, 128, 455])
def test_the_first_and_last_ports_of_a_pipe_are_taken(port):
    assert device_port(port) == port
