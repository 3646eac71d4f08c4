"""The embedded switch, with the controls and the sizes of a Tofino build.

The top levels beside this file take a frame's times, length and random numbers from a header, so
that they can be those of the chip. All else is the source that the software targets run.
"""

import hashlib
import json
import re
import struct
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from finsy.proto import p4r

from p4src.compile import COMPILER, P4SRC
from p4src.tna.build import P4INFO, defines
from rdctl.pipeline.p4info import Pipeline
from rdswitch.virtual import VirtualSwitch
from tests.p4src.compiler import BUILDS, CACHE, built, read_p4info
from tests.p4src.model import randomness
from tests.p4src.model.harness import Left, Run, serial_of

HERE = Path(__file__).parent
FCS = bytes(4)  # the chip's parser sees it, and the harness makes it zero
_RANDOMS = 8
_STIMULUS = struct.Struct(f"!6s6sIB{_RANDOMS}I")
OVERHEAD_BYTES = _STIMULUS.size + len(FCS)
"""What this switch's counters add to a frame."""


class Reference:
    def __init__(self, build, assembly, ports):
        p4info, program, variables = _program(build)
        self._generators = [randomness.find_generator(assembly, name) for name in variables]
        self.pipeline = Pipeline(p4info)
        self.switch = VirtualSwitch(ports)
        self.switch.service.set_pipeline(p4info, program)
        self._left = {}

    def send(self, port, frame, stamps, length):
        numbers = randomness.numbers(self._generators, stamps.cycle)
        numbers += [0] * (_RANDOMS - len(numbers))
        times = (stamp.to_bytes(6) for stamp in (stamps.arrived, stamps.departed))
        self.switch.inject(0, port, _STIMULUS.pack(*times, length, 0, *numbers) + frame + FCS)
        for sent in self.switch.run_until(0):
            own = sent.frame[_STIMULUS.size : -len(FCS)]
            self._left[serial_of(own)] = Left(sent.port, own, _STIMULUS.unpack_from(sent.frame)[3])

    def result(self):
        counters = {}
        for name, counter in self.pipeline.counters.items():
            wanted = p4r.Entity(counter_entry=p4r.CounterEntry(counter_id=counter.preamble.id))
            for entity in self.switch.service.read([wanted]):
                cell = entity.counter_entry
                if cell.data.packet_count:
                    counters[name, cell.index.index] = cell.data.packet_count, cell.data.byte_count
        return Run(self._left, counters)


@cache
def _program(build):
    """The P4Info, the program, and the variables that its random numbers go to."""
    out = _compile(build)
    program = json.loads((out / "program.json").read_text())
    [stimulus] = (own["name"] for own in program["headers"] if own["header_type"] == "stimulus_h")
    variables = []
    for action in program["actions"]:
        for step in action["primitives"]:
            if step["op"] == "modify_field_rng_uniform":
                target = step["parameters"][0]
                if (name := target["value"][1]) not in variables:
                    variables.append(name)
                source = {"type": "field", "value": [stimulus, f"random{variables.index(name)}"]}
                step.update(op="assign", parameters=[target, source])
    return read_p4info(out / P4INFO), json.dumps(program).encode(), variables


def _compile(build):
    program, _, settings, policies, without = BUILDS[build]
    chip = Pipeline(read_p4info(built(build) / P4INFO))
    target = (P4SRC / "tna/rd_target.p4").read_text()
    flows = 1 << int(re.search(r"#define RD_FLOW_BITS (\d+)", target)[1])
    sizes = {"flows": flows, **settings, "links": chip.links_per_pipe, "slots": chip.slots}
    options = [*defines(sizes, policies, without), f"-DCHIP_PIPES={chip.pipes}"]

    digest = hashlib.sha256(repr((program.name, options)).encode())
    for path in [*sorted(P4SRC.rglob("*.p4")), *sorted(HERE.glob("*.p4"))]:
        digest.update(path.read_bytes())
    out = CACHE / "references" / digest.hexdigest()[:16]
    if not out.exists():
        out.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=out.parent) as scratch:
            work = Path(scratch) / "out"
            work.mkdir()
            options += ["--Wdisable=uninitialized-out-param"]
            options += ["-I", P4SRC, "-I", P4SRC / "v1model", "--p4runtime-files", work / P4INFO]
            options += ["-o", work / "program.json", HERE / program.name]
            subprocess.run([COMPILER, *options], check=True)
            work.rename(out)
    return out
