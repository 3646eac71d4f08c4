"""Builds the virtual clock's kernel on first use, and keeps it in the user's cache."""

import fcntl
import hashlib
import os
import platform
import re
import shutil
import signal
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rdcommon import cache
from rdcommon.errors import UserError
from rdlab.virtual import source

FRAGMENT = Path(__file__).with_name("kernel.config")
TOOLS = ("make", "gcc", "flex", "bison", "bc", "xz")
ESSENTIAL = ("UML_TIME_TRAVEL_SUPPORT", "HOSTFS", "NET_NS", "VETH", "NET_SCH_FQ")
# User-Mode Linux calls every function through a pointer so that modules can load anywhere, and
# copies even a few bytes with a call. This kernel has no modules.
COMPILER_FLAGS = "-mcmodel=small -fbuiltin"
# User-Mode Linux fixes HZ at 100, unless the symbol has a prompt.
_HZ_PROMPT = '\nconfig HZ\n\tint "Timer frequency"\n'


@dataclass(frozen=True)
class Kernel:
    folder: Path

    @property
    def image(self) -> Path:
        return self.folder / "linux"

    @cached_property
    def _config(self) -> str:
        return (self.folder / ".config").read_text()

    @property
    def version(self) -> str:
        return "".join(re.findall(r"(?m)^# Linux/um (\S+)", self._config))

    def has(self, option: str) -> bool:
        return f"\nCONFIG_{option}=y\n" in self._config

    @property
    def congestion_controls(self) -> list[str]:
        names = re.findall(r"(?m)^CONFIG_TCP_CONG_(?!ADVANCED)(\w+)=y", self._config)
        return ["reno", *(name.lower().replace("hstcp", "highspeed") for name in names)]


def obtain(
    tree: Path | None = None, say: Callable[[str], None] = print, renew: bool = False
) -> Kernel:
    """The kernel of a source tree, brought up to date, or else the one built from the mirror."""
    if platform.machine() != "x86_64":
        raise UserError("the virtual clock needs an x86-64 machine, as User-Mode Linux does")
    tree = tree and tree.resolve()
    if tree and not (tree / "arch/um/Kconfig").exists():
        raise UserError(f"{tree} is no Linux source tree; name the folder that holds arch/um")
    digest = hashlib.sha256(
        FRAGMENT.read_bytes() + os.fsencode(f"{COMPILER_FLAGS} {tree}")
    ).hexdigest()
    kernel = Kernel(cache.folder("rdlab") / f"kernel-{digest[:16]}")
    with _locked(kernel.folder.with_suffix(".lock"), say):
        if tree:
            if not kernel.image.exists():
                say(f"Building the virtual clock's kernel from {tree}, which takes some minutes.")
            _build(tree, kernel)
        elif renew or not kernel.image.exists():
            _build_from_mirror(kernel, say)
    return Kernel(kernel.folder)


@contextmanager
def _locked(path: Path, say: Callable[[str], None]) -> Iterator[None]:
    with path.open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say("Waiting for another command that is building the virtual clock's kernel.")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _build_from_mirror(kernel: Kernel, say: Callable[[str], None]) -> None:
    """Keeps only the image and its config. The source takes 2 GB meanwhile."""
    _require_tools()
    archive, scratch = source.own_archive(), kernel.folder.with_suffix(".partial")
    shutil.rmtree(scratch, ignore_errors=True)
    try:
        say("Fetching the source of the virtual clock's kernel from this machine's mirror.")
        tree, built = source.fetch(archive, scratch), Kernel(scratch / "build")
        say("Building it, which takes some minutes. It is then kept.")
        _build(tree, built, log=kernel.folder.with_suffix(".log"))
        kernel.folder.mkdir(exist_ok=True)
        for name in (".config", built.image.name):
            (built.folder / name).replace(kernel.folder / name)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _require_tools() -> None:
    if missing := [tool for tool in TOOLS if not shutil.which(tool)]:
        packages = " ".join(missing).replace("xz", "xz-utils")
        raise UserError(f"building the virtual clock's kernel needs the packages {packages}")


def _build(tree: Path, kernel: Kernel, log: Path | None = None) -> None:
    """Writes nothing in the tree."""
    _require_tools()
    folder = kernel.folder
    folder.mkdir(exist_ok=True)
    kconfig = folder / "Kconfig.rdlab"
    if not kconfig.exists() or kconfig.read_text() != (tree / "Kconfig").read_text() + _HZ_PROMPT:
        kconfig.write_text((tree / "Kconfig").read_text() + _HZ_PROMPT)
    shutil.copyfile(FRAGMENT, folder / FRAGMENT.name)
    log = log or folder.with_suffix(".log")
    make = ["make", "-C", str(tree), f"O={folder}", "ARCH=um", f"KBUILD_KCONFIG={kconfig}"]
    _make([*make, f"KCONFIG_ALLCONFIG={folder / FRAGMENT.name}", "allnoconfig"], log)
    if missing := [option for option in ESSENTIAL if not kernel.has(option)]:
        raise UserError(f"Linux {kernel.version} has no {missing[0]}; use a later --kernel-source")
    make.append(f"KCFLAGS={COMPILER_FLAGS}")
    _make([*make, f"-j{len(os.sched_getaffinity(0))}", kernel.image.name], log)


def _make(words: list[str], log: Path) -> None:
    # Under a user's own make, its variables would pass to the kernel's.
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("MAKE", "MFLAGS"))}
    with (
        log.open("w") as output,
        subprocess.Popen(
            words,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=environment,
            process_group=0,
        ) as make,
    ):
        try:
            make.wait()
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(make.pid, signal.SIGKILL)
            raise
    if make.returncode:
        lines = log.read_text(errors="replace").splitlines() or ["make failed"]
        cause = next((x for x in lines if re.search(r"error:|\*\*\* \w", x)), lines[-1])
        raise UserError(f"the kernel does not build: {cause.strip('* ')}\nThe whole log is {log}")
