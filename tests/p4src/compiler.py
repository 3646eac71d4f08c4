"""Builds for the tests. The Tofino compiler is slow, so each build is kept under build/."""

import hashlib
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from finsy.proto import p4i
from google.protobuf import text_format

from p4src.compile import P4SRC
from p4src.tna.build import MAIN, OPTIONAL_POLICIES, PARTS, build, find_compiler

CACHE = P4SRC.parent / "build/tofino-tests"
ROUTER_SIZES = {"links": 4, "slots": 32768, "flows": 4096}
# The program, chip, sizes, policies and the parts left out. The slowest is first, so that two
# compilers end together.
BUILDS = {
    "policies": (MAIN, "tofino1", {}, OPTIONAL_POLICIES, PARTS),
    "tofino1": (MAIN, "tofino1", {}, (), ()),
    "tofino2": (MAIN, "tofino2", {}, (), ()),
    "router": (P4SRC / "examples/router_tna.p4", "tofino1", ROUTER_SIZES, (), ()),
}


def read_p4info(path):
    return text_format.Parse(path.read_text(), p4i.P4Info())


def interface(p4info):
    """All that the controller names, with the order and kind of keys and parameters."""
    actions = {action.preamble.id: action for action in p4info.actions}
    tables = {
        table.preamble.name: (
            [(key.name, key.bitwidth, key.match_type) for key in table.match_fields],
            {
                actions[ref.id].preamble.name: [param.name for param in actions[ref.id].params]
                for ref in table.action_refs
            },
            bool(table.const_default_action_id),
        )
        for table in p4info.tables
    }
    arrays = {one.preamble.name: one.spec.unit for one in (*p4info.counters, *p4info.meters)}
    structs = (digest.type_spec.struct.name for digest in p4info.digests)
    return {**tables, **arrays, **{name: p4info.type_info.structs[name] for name in structs}}


def built(name):
    return _all_builds()[name].result()


@cache
def _all_builds():
    with ThreadPoolExecutor(2) as compilers:
        return {name: compilers.submit(_build, name) for name in BUILDS}


def _build(name):
    """The output folder, made anew if a source, the build script or the compiler has changed."""
    program, chip, settings, policies, without = BUILDS[name]
    back_end = find_compiler().with_name("p4c-barefoot").resolve()
    digest = hashlib.sha256(
        repr((chip, settings, policies, without, back_end, back_end.stat().st_mtime_ns)).encode()
    )
    for folder in sorted(
        {P4SRC / "fifo", P4SRC / "net", P4SRC / "rd", P4SRC / "tna", program.parent}
    ):
        for path in sorted(folder.rglob("*.p[4y]")):
            digest.update(path.read_bytes())

    versions = CACHE / name
    out = versions / digest.hexdigest()[:16]
    if not (out / "done").exists():
        shutil.rmtree(versions, ignore_errors=True)
        build(program, chip, settings, out, policies, without)
        (out / "done").touch()
    return out
