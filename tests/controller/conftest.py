import contextlib
import tempfile
from pathlib import Path

import pytest

from tests.controller.rig import Site


@contextlib.contextmanager
def _site():
    with contextlib.ExitStack() as cleanup:
        # pytest's own directories can be too long for a socket's path.
        yield Site(Path(cleanup.enter_context(tempfile.TemporaryDirectory())), cleanup)


@pytest.fixture
def site():
    with _site() as made:
        yield made


@pytest.fixture(scope="module")
def shared_site():
    with _site() as made:
        yield made
