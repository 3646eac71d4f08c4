"""A controller that meets another version of the pipeline says so, and names the upgrade step."""

import copy
import shutil

import pytest
from google.protobuf import text_format

from rdcommon.errors import UserError
from rdctl.pipeline import program
from rdctl.pipeline.p4info import VERSION, Pipeline
from tests.controller.rig import CONFIG
from tests.support import virtual


def p4info_of(version):
    """Version 1 had no annotation for it."""
    p4info = copy.deepcopy(virtual.program()[0])
    [queues] = [table.preamble for table in p4info.tables if table.preamble.name == "rd_queues"]
    [own] = [text for text in queues.annotations if text.startswith("@rd_version")]
    queues.annotations.remove(own)
    if version > 1:
        queues.annotations.append(f"@rd_version({version})")
    return p4info


def test_only_this_version_is_accepted_and_a_newer_one_asks_for_a_newer_controller():
    assert Pipeline(p4info_of(VERSION)).links_per_pipe == 64
    with pytest.raises(UserError, match=f"version 1 .* needs version {VERSION}; build it again"):
        Pipeline(p4info_of(1))
    with pytest.raises(UserError, match=f"version {VERSION + 1} .*; upgrade ratedelay"):
        Pipeline(p4info_of(VERSION + 1))


def test_an_old_pipeline_in_the_config_is_refused_at_its_line(site):
    (site.directory / "own").mkdir()
    shutil.copy(program.BUILT_IN.with_name("v1model.json"), site.directory / "own")
    text = text_format.MessageToString(p4info_of(1))
    (site.directory / "own/v1model.p4info.txtpb").write_text(text)
    site.config.write_text(CONFIG + "    pipeline: own\n")
    done = site.rdctl("check", site.config)
    assert done.returncode == 1
    assert "ratedelay.yaml:15" in done.stderr
    assert "the pipeline is version 1" in done.stderr


def test_an_old_pipeline_on_the_switch_stays_until_the_step_is_taken(site):
    switch = site.configure(site.switch(loaded=(p4info_of(1), virtual.program()[1])))
    first = site.start()
    error = first.reach("down")["error"]
    assert "its pipeline is version 1" in error
    assert "rdctl run --replace-pipeline" in error
    assert switch.updates == []
    first.kill()
    assert site.start("--replace-pipeline").reach("primary")["pipeline_pushes"] == 1
