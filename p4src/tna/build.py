"""Compiles and assembles a TNA program for Tofino 1 and 2, and checks the result."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from p4src.compile import COMPILED, P4SRC, source_hash
from p4src.tna.loading import pack, pipeline_folders, switchd_conf
from p4src.tna.usage import read_usage
from rdcommon.errors import UserError
from rdctl.pipeline import miscompiled
from rdctl.policies import POLICIES

MAIN = P4SRC / "tna/main.p4"
P4INFO = "tna.p4info.txtpb"
PACKED = "tna.bin"
CONF = "tna.conf"
OUTPUT = "compiler"  # the folder, beside those three, with all that the compiler wrote

CHIPS = {
    "tofino1": ("--target", "tofino", "--arch", "tna"),
    "tofino2": ("--target", "tofino2", "--arch", "t2na"),
}

OPTIONS = (
    "-g",  # for the report of resources
    "--p4runtime-force-std-externs",
    # Place tables first and fields second. The other way round, fields that happen to share a
    # container cost two ingress stages and one egress stage.
    "-Xp4c=--alt-phv-alloc",
    # RD's own annotations are unknown to it, and it takes a register action's inputs to be read
    # wherever any register action runs.
    "--Wdisable=unknown",
    "--Wdisable=uninitialized-use",
    # It takes a struct without members, as fifo_headers_t is by default, to be uninitialised.
    "--Wdisable=uninitialized-out-param",
)

# A policy with tables of its own is built in by the macro RD_WITH_<NAME>.
OPTIONAL_POLICIES = tuple(name for name, policy in POLICIES.items() if policy.tables)

# Every build has these parts, unless the macro RD_WITHOUT_<NAME> leaves one out.
PARTS = ("rules", "sampling")

SETTINGS = {
    "links": "RD links in each pipe",
    "slots": "flow-counting slots for each class of each link",
    "flows": "cells that judge flows in each pipe's ingress",
}


def find_compiler() -> Path:
    """The driver that has the Tofino back end beside it; other builds of p4c share its name."""
    folders = os.get_exec_path()
    if install := os.environ.get("SDE_INSTALL"):
        folders.append(f"{install}/bin")
    if back_end := shutil.which("p4c-barefoot", path=os.pathsep.join(folders)):
        for name in ("bf-p4c", "p4c"):
            if driver := shutil.which(name, path=Path(back_end).parent):
                return Path(driver)
    raise UserError("no Tofino compiler (p4c with p4c-barefoot) on PATH or in $SDE_INSTALL/bin")


def defines(
    settings: Mapping[str, int], policies: Iterable[str], without: Iterable[str]
) -> list[str]:
    sizes = (
        f"-DRD_FLOW_BITS={value.bit_length() - 1}"
        if name == "flows"
        else f"-DRD_{name.upper()}={value}"
        for name, value in settings.items()
    )
    return [
        *sizes,
        *(f"-DRD_WITH_{policy.upper()}" for policy in policies),
        *(f"-DRD_WITHOUT_{part.upper()}" for part in without),
    ]


def build(
    program: Path,
    chip: str,
    settings: Mapping[str, int],
    out: Path,
    policies: Iterable[str] = (),
    without: Iterable[str] = (),
) -> None:
    """Fill `out` with the P4Info, the compiler's output and the files that load it."""
    command = [str(find_compiler()), *CHIPS[chip], *OPTIONS, *defines(settings, policies, without)]
    # The driver splits its arguments at spaces, so it is given links in a scratch folder.
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        (work / "p4src").symlink_to(P4SRC.resolve())
        (work / "program").symlink_to(program.resolve().parent)
        command += ["-I", "p4src/tna", "-I", "p4src", "-o", OUTPUT, f"program/{program.name}"]
        command += ["--p4runtime-files", P4INFO]
        if subprocess.run(command, cwd=work, check=False).returncode:
            raise UserError(f"{program} does not compile for {chip}; the compiler says why above")
        install(work, out)


def install(work: Path, out: Path) -> None:
    """Move a build that passes the check from `work` to `out`, which is otherwise left alone."""
    try:
        miscompiled.check(work / OUTPUT)
    except UserError as error:
        raise UserError(str(error).replace(f"{work / OUTPUT}/", "")) from None

    out.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(out / OUTPUT, ignore_errors=True)
    (out / PACKED).unlink(missing_ok=True)
    for name in (OUTPUT, P4INFO):
        shutil.move(work / name, out / name)
    (out / CONF).write_text(switchd_conf(out / OUTPUT))
    if len(pipeline_folders(out / OUTPUT)) == 1:
        (out / PACKED).write_bytes(pack(out / OUTPUT))


def power_of_two(text: str) -> int:
    if not text.isdecimal() or int(text).bit_count() != 1:
        raise argparse.ArgumentTypeError(f"{text} is not a power of two")
    return int(text)


def list_of(choices: tuple[str, ...], hint: str) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        listed = text.replace(",", " ").lower().split()
        names = {"all": choices, "none": ()}.get(text, listed)
        for name in names:
            if name not in choices:
                raise argparse.ArgumentTypeError(
                    f"{name!r} is not one of {', '.join(choices)}; {hint}"
                )
        return list(names)

    return parse


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m p4src.tna.build", description=__doc__)
    parser.add_argument("--chip", choices=CHIPS, help="only this chip")
    for name, meaning in SETTINGS.items():
        parser.add_argument(f"--{name}", type=power_of_two, metavar="N", help=meaning)
    parser.add_argument(
        "--policies",
        type=list_of(OPTIONAL_POLICIES, "every build holds the other policies"),
        default=[],
        metavar="LIST",
        help=f"policies to add: any of {','.join(OPTIONAL_POLICIES)}, or all",
    )
    parser.add_argument(
        "--without",
        type=list_of(PARTS, "the other parts take no stage of their own"),
        metavar="LIST",
        help=f"parts to leave out: any of {','.join(PARTS)}, all or none. "
        "Default: all if policies are added, and otherwise none",
    )
    parser.add_argument("--program", type=Path, default=MAIN, help="a program of your own")
    parser.add_argument("--out", type=Path, default=Path("build"), help="default: build")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    settings = {name: value for name in SETTINGS if (value := getattr(arguments, name))}
    if not arguments.program.is_file():
        raise UserError(f"{arguments.program}: no such file")
    if arguments.without is None:
        # Tofino 1 has too few stages for the policies beside these parts.
        arguments.without = PARTS if arguments.policies else ()
    if arguments.without:
        print(f"Leaving out {' and '.join(arguments.without)}; --without chooses.", flush=True)
    for chip in [arguments.chip] if arguments.chip else CHIPS:
        out = arguments.out / chip
        build(arguments.program, chip, settings, out, arguments.policies, arguments.without)
        for folder in pipeline_folders(out / OUTPUT):
            print(f"{out}, pipeline {folder.name}: {read_usage(folder)}", flush=True)

    chosen = settings or arguments.policies or arguments.without or arguments.chip
    if arguments.program == MAIN and not chosen:
        for chip in CHIPS:
            shutil.copyfile(arguments.out / chip / P4INFO, COMPILED / f"{chip}.p4info.txtpb")
        (COMPILED / "tna.sha256").write_text(source_hash("tna") + "\n")


if __name__ == "__main__":
    try:
        main()
    except (UserError, OSError) as error:
        sys.exit(str(error))
