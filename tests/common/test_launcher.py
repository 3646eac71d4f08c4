"""No command shows a traceback for Ctrl-C, a full disk or a closed pipe."""

import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from tests.support.lab import SCRIPTS

COMMANDS = ["rdctl", "rdhost", "rdlab", "rdswitch"]
# Runs an installed command, and strikes as it loads a module. Some libraries then raise otherwise.
STRIKE = """
import runpy, signal, sys

def strike(event, arguments):
    if event == "import" and arguments[0] == module:
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt as interrupt:
            raise ImportError("initialization failed") if manner == "disguised" else interrupt

_, manner, module, *sys.argv = sys.argv
signal.signal(signal.SIGINT, signal.SIG_IGN if manner == "ignored" else signal.default_int_handler)
sys.addaudithook(strike)
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def outcome(*words, stdout=subprocess.DEVNULL):
    done = subprocess.run(words, stdout=stdout, stderr=subprocess.PIPE, text=True)
    return done.returncode, done.stderr


def struck(manner, module, command, *words):
    return outcome(sys.executable, "-c", STRIKE, manner, module, SCRIPTS / command, *words)


@pytest.mark.parametrize("command", COMMANDS)
def test_ctrl_c_while_a_command_loads_ends_it_quietly(command):
    assert struck("plain", "gettext", command, "--help") == (130, "")


def test_so_does_one_that_a_library_turns_into_another_error():
    assert struck("disguised", "pydantic", "rdctl", "schema") == (130, "")


def test_a_background_job_goes_on_ignoring_ctrl_c():
    assert struck("ignored", "gettext", "rdctl", "--help") == (0, "")


@pytest.mark.parametrize("command", COMMANDS)
def test_output_to_a_full_disk_is_an_error_of_one_line(command):
    with Path("/dev/full").open("w") as full:
        status, said = outcome(SCRIPTS / command, "--help", stdout=full)
    assert (status, said) == (1, f"{command}: [Errno 28] No space left on device\n")


def test_a_pipe_whose_reader_has_gone_ends_a_command_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe:
        status, said = outcome(SCRIPTS / "rdlab", "list", stdout=pipe)
    assert (bool(status), said) == (True, "")


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_prints_its_version(command):
    said = subprocess.check_output([SCRIPTS / command, "--version"], text=True)
    assert said == f"{command} {version('ratedelay')}\n"
