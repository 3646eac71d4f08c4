"""What a user meets who installs the package without its `lab` extra."""

import os

import pytest

from tests.lab.test_run import STREAM
from tests.support.runs import start


@pytest.mark.live
def test_a_library_that_only_a_runs_worker_needs_is_named_with_the_extra(tmp_path):
    (tmp_path / "numpy.py").write_text("raise ModuleNotFoundError(name='numpy')")
    path = os.pathsep.join([str(tmp_path), *filter(None, [os.environ.get("PYTHONPATH")])])
    process = start(tmp_path, STREAM, env=os.environ | {"PYTHONPATH": path})
    said = process.communicate()[0].splitlines()[-1]
    assert said == "rdlab: numpy is missing; install ratedelay with its `lab` extra"
    assert process.returncode == 1
