"""Runs a chip's binary on the Tofino model, through a script for the model's test harness."""

import json
import math
import re
import shutil
import subprocess
from typing import NamedTuple

from p4src.tna.loading import pipeline_folders
from tests.p4src.model.entries import EntryWriter, renumber_pages, take_constant_entries

# The names that the model's build gives the harness of each chip.
PROGRAMS = {
    "tofino1": ("tofino_test_harness", "simple_test_harness"),
    "tofino2": ("jbay_test_harness",),
}
PIPE = 1
_CYCLE_PS = {"tofino1": 800, "tofino2": 1000}
_IDLE_PORT = 8  # in a pipe that has no program


class Stamps(NamedTuple):
    """What the chip's clock shows to a frame, and the cycle that seeds its random numbers."""

    arrived: int
    departed: int
    cycle: int


class Left(NamedTuple):
    port: int
    frame: bytes
    queue: int | None


class Run(NamedTuple):
    left: dict[int, Left]
    """By serial number. A frame that was dropped is missing."""
    counters: dict[tuple[str, int], tuple[int, int]]
    """The packets and bytes of each cell that is not zero."""


class _Clock(NamedTuple):
    """The harness's time. It steers by a timer that rounds each step up to 800 ps."""

    chip_ps: int = 0
    timer_ps: int = 0
    busy_port: int | None = None
    busy_until_ps: int = 0

    def after(self, port):
        """A port is busy for 8 ns, and 80 ps more for each character of its number."""
        step_ps = max(8000, self.busy_until_ps - self.timer_ps if port == self.busy_port else 0)
        return _Clock(
            self.chip_ps + step_ps,
            self.timer_ps + math.ceil(step_ps / 800) * 800,
            port,
            self.timer_ps + step_ps + 8000 + 80 * len(f"{port} "),
        )


def find_harness(chip):
    return next(filter(None, map(shutil.which, PROGRAMS[chip])), None)


def serial_of(frame):
    """Frames are told apart by their source address, which no program changes."""
    return int.from_bytes(frame[8:12])


class Harness:
    """Collects entries and frames, in order, and then runs them all on a fresh chip.

    The harness moves the clock by 8 ns for each frame, and has no way to set it or to make a frame
    wait. It shows a frame's queue only in its trace, which is slow, so only some frames are traced.
    """

    def __init__(self, chip, output, traced=range(0)):
        self.chip = chip
        [self.pipeline] = pipeline_folders(output)
        self._context = json.loads((self.pipeline / "context.json").read_text())
        self.egress_tables = {
            table["name"] for table in self._context["tables"] if table["direction"] == "egress"
        }
        self._traced = traced
        self._steps = []
        self._serials = []
        self._clock = _Clock()

    def write(self, key, action):
        self._steps.append((key, action))

    def send(self, port, frame, at_ns, wait_ns):
        """Give the times that the chip will see, which here are not those asked for."""
        # Tofino 1's model adds a cycle to every seventh wait, which must not begin a new tick.
        while self._clock.after(port).chip_ps // _CYCLE_PS[self.chip] % 1024 == 1023:
            self._inject(_IDLE_PORT, bytes(60), None)
        self._inject(port, frame, serial_of(frame))
        cycle = self._clock.chip_ps // _CYCLE_PS[self.chip]
        return Stamps(cycle, cycle, cycle)

    def run(self, folder, ports):
        """`ports` are those by which frames may leave."""
        context = self._context
        renumber_pages(context)
        steps = [*take_constant_entries(context).items(), *self._steps]
        writer = EntryWriter(context, [step[0] for step in steps if isinstance(step, tuple)])
        cells = [
            (table["name"], index)
            for table in context["tables"]
            if table["table_type"] == "statistics"
            for index in range(table["size"])
        ]
        script = [
            *(f"expect {port}" for port in ports),
            *(step if isinstance(step, str) else writer.command(*step) for step in steps),
            *(f"check_counter {PIPE}:{name}({index})" for name, index in cells),
        ]

        folder.mkdir(parents=True)
        [binary] = self.pipeline.glob("tofino*.bin")
        (folder / binary.name).symlink_to(binary.resolve())
        # Given only the tables, the model looks up no names for a trace, and is faster.
        (folder / "context.json").write_text(
            json.dumps(context if self._traced else context["tables"])
        )
        (folder / "script").write_text("\n".join(script) + "\n")
        self._execute(folder)

        queues = self._queues(folder)
        left = {}
        for line in (folder / "frames").read_text().splitlines():
            port, frame = int(line.split()[0]), bytes.fromhex(line.split()[1])
            assert serial_of(frame) not in left, f"a frame left twice; see {folder}"
            left[serial_of(frame)] = Left(port, frame, queues.get(serial_of(frame)))
        return Run(left, _counters((folder / "output").read_text(), cells))

    def _inject(self, port, frame, serial):
        self._clock = self._clock.after(port)
        self._serials.append(serial)
        self._steps.append(f"packet {port} {frame.hex()}; wait")

    def _command(self):
        trace = ["-p", "-P", f"{self._traced.start + 1}-{self._traced.stop}"]
        return [find_harness(self.chip), *(trace if self._traced else ())]

    def _execute(self, folder):
        command = [*self._command(), f"-l{PIPE}", ".", "--observation-log", "frames", "script"]
        with (folder / "output").open("w") as output, (folder / "trace").open("w") as trace:
            status = subprocess.run(command, cwd=folder, stdout=output, stderr=trace).returncode
        faults = re.findall(r"(?m)^(?:script|<tbl-cfg>):\d+: .*", (folder / "trace").read_text())
        # It also complains of a default value for a parameter that the compiler found no use for.
        faults = [fault for fault in faults if not re.match(r"<tbl-cfg>:\d+: no argument ", fault)]
        assert (status, faults[:5]) == (0, []), f"see {folder}"

    def _queues(self, folder):
        """The last value that an action gave the field by which ingress names a queue."""
        _, *traces = (folder / "trace").read_text().split("= Ingress Pkt from port")
        serials = self._serials[self._traced.start : self._traced.stop]
        written = re.compile(r"Destination:\n.*\tig_intr_md_for_tm\.qid\S* = (\w+)")
        return {
            serial: int(["0", *written.findall(trace)][-1], 0)
            for serial, trace in zip(serials, traces, strict=True)
        }


def _counters(output, cells):
    """Each cell has a virtual line, and a physical one if it has ever been counted."""
    _, *readings = re.split(r"(?m)^counter \S+\(virtual \d+\):.*", output)
    counts = {}
    for cell, reading in zip(cells, readings, strict=True):
        values = {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", reading)}
        if values.get("packets"):
            counts[cell] = values["packets"], values["bytes"]
    return counts
