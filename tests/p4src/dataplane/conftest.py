import pytest

from tests.p4src.dataplane.raw import raw_switch
from tests.support.lab import TARGETS


@pytest.fixture(scope="package")
def embedded():
    with raw_switch("embedded") as switch:
        yield switch


@pytest.fixture(scope="package")
def bmv2():
    with raw_switch("bmv2") as switch:
        yield switch


@pytest.fixture(params=TARGETS)
def switch(request):
    return request.getfixturevalue(request.param)
