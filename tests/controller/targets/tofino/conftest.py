import pytest

from rdctl.targets.tofino import sde
from tests.controller.targets.tofino.kit import built_for
from tests.controller.targets.tofino.server.install import lay_out
from tests.controller.targets.tofino.server.switch import Switch


@pytest.fixture(scope="session")
def install(tmp_path_factory):
    return lay_out(tmp_path_factory.mktemp("install"))


@pytest.fixture(params=["tf1", "tf2"])
def switch(request, install):
    switch = Switch(sde.load_client(install), install, request.param)
    yield switch
    switch.stop()


@pytest.fixture
def started(switch):
    """The switch, as `run_switchd.sh -p` leaves it with the default build."""
    switch.load({"pipe": built_for(switch)})
    return switch
