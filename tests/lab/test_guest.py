"""The virtual machine: what it can reach, who can start it, and what it leaves behind."""

import errno
import os
import signal
import socket
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from rdcommon import iproute
from rdcommon.errors import UserError
from rdlab.network.process import Process, python
from rdlab.virtual import guest
from rdlab.virtual.preload import preload
from tests.lab.test_virtual_run import FULL_QUEUE
from tests.support.lab import eventually
from tests.support.runs import VIRTUAL, finish, start

pytestmark = pytest.mark.virtual


def explore(file, port):
    found = {"text": file.read_text(), "interfaces": [name for _, name in socket.if_nameindex()]}
    for name, path in (("change", file), ("create", file.with_name("new"))):
        with pytest.raises(OSError, match="Errno") as refusal:
            path.write_text("from the guest")
        found[name] = refusal.value.errno
    iproute.batch("ip", ["link set lo up"])
    with socket.socket() as probe:
        found["connect"] = probe.connect_ex(("127.0.0.1", port))
    began = time.monotonic()
    time.sleep(86_400)
    return found | {"slept": round(time.monotonic() - began)}


def open_sockets(number):
    with ExitStack() as stack:
        return len([stack.enter_context(socket.socket()) for _ in range(number)])


def test_a_guest_has_files_for_thousands_of_flows():
    assert guest.call(open_sockets, 20_000) == 20_000


def test_a_guest_reads_the_hosts_files_and_reaches_nothing_else(tmp_path):
    (file := tmp_path / "file").write_text("from the host")
    with socket.create_server(("127.0.0.1", 0)) as server:
        found = guest.call(explore, file, server.getsockname()[1])
    assert found == {
        "text": "from the host",
        "change": errno.EROFS,
        "create": errno.EROFS,
        "interfaces": ["lo"],
        "connect": errno.ECONNREFUSED,
        "slept": 86_400,
    }
    assert [path.read_text() for path in tmp_path.iterdir()] == ["from the host"]


def test_a_guest_that_dies_says_so():
    with pytest.raises(UserError, match=r"the virtual clock's kernel stopped: .*kill init"):
        guest.call(os._exit, 1)


def test_a_guest_that_is_out_of_memory_mappings_stops_and_names_the_setting(tmp_path, monkeypatch):
    (limit := tmp_path / "max_map_count").write_text("100\n")
    monkeypatch.setattr(guest, "MAP_LIMIT", limit)
    monkeypatch.setattr(guest, "STALL_S", 0.1)
    with pytest.raises(UserError, match=r"stopped: .* `sysctl vm.max_map_count=774144`"):
        guest.call(signal.pause)


def working_in(folder):
    """The processes whose working directory is below the folder."""
    found = []
    for link in Path("/proc").glob("[0-9]*/cwd"):
        try:
            found += [link.parent.name] * link.readlink().is_relative_to(folder)
        except OSError:
            continue
    return found


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_no_guest_behind(tmp_path, number):
    (scratch := tmp_path / "scratch").mkdir()
    options = (*VIRTUAL, "--seeds", "3", "--jobs", "2", "--duration", "10min")
    process = start(tmp_path, FULL_QUEUE, *options, env=os.environ | {"TMPDIR": str(scratch)})
    eventually(lambda: len(list(scratch.glob("*/progress"))) == 2, timeout_s=90)
    assert working_in(scratch)
    process.send_signal(number)
    output = process.communicate()[0]
    eventually(lambda: not working_in(scratch))
    if number != signal.SIGKILL:
        assert (process.returncode, "the same command resumes" in output) == (130, True)
        assert not [*scratch.iterdir(), *(tmp_path / "out").iterdir()]


def test_it_needs_no_privileges(tmp_path):
    """Root drops every capability, which is all that sets it apart for a kernel."""
    bare = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] * (os.geteuid() == 0)
    process = start(tmp_path, FULL_QUEUE, *VIRTUAL, "--no-report", before=bare)
    [run], _ = finish(tmp_path, process)
    assert (process.returncode, run["clock"]) == (0, "virtual")


@pytest.mark.parametrize(
    ("group", "message"),
    [
        ("kind: tcp, cc: rd_vegas", "x uses rd_vegas, which is eBPF"),
        ("kind: tcp, cc: reno, flag_slow_start: true", "x uses flag_slow_start, which is eBPF"),
        (
            "kind: tcp, cc: nonesuch",
            "the virtual clock's kernel has no congestion control nonesuch",
        ),
    ],
)
def test_what_it_cannot_run_is_refused_by_name(tmp_path, group, message):
    text = f"topology: dumbbell\ntraffic:\n  x: {{{group}, from: h1, to: h3}}\n"
    output = start(tmp_path, text, *VIRTUAL).communicate()[0]
    assert output.startswith(f"rdlab: {message}")
    assert output.count("\n") == 1
    assert not (tmp_path / "out").exists()


def test_a_run_that_cannot_fit_in_memory_is_refused(tmp_path):
    options = (*VIRTUAL, "--set", "rate=10Tbit", "--set", "buffer=10s")
    assert "for its packets in flight" in start(tmp_path, FULL_QUEUE, *options).communicate()[0]


TOUCH = """
import gc, os, resource
before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
gc.unfreeze()
gc.get_objects()
os.write(1, b"%d" % (resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before))
"""


def faults_of_a_fork(folder):
    """The page faults that a forked program takes while it touches all of its parent's objects."""
    preload()
    (folder / "touch.py").write_text(TOUCH)
    sys.path.append(str(folder))
    iproute.batch("ip", ["netns add own"])
    program = Process("touch", "own", python("touch"), folder / "log", fork=True)
    program.start()
    assert program.wait() == 0, program.output()
    return int(program.output())


def test_a_forked_program_takes_few_faults_for_the_memory_that_it_inherits():
    assert guest.call(faults_of_a_fork, Path("/run")) < 1000
