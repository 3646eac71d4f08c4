"""Fetches the newest kernel source that this machine's Debian or Ubuntu mirror offers.

apt does the work, signatures included, with its state and its list of sources in a scratch folder.
Of the system's own settings it only reads those that say how to reach the mirror.
"""

import csv
import platform
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from rdcommon.errors import UserError

RELEASES = Path("/usr/share/distro-info")
KEYRINGS = Path("/usr/share/keyrings")
POCKETS = ("", "-updates", "-backports")
OTHERWISE = "or name a kernel source tree with --kernel-source"

_SETTINGS = """\
Dir::Etc::SourceParts "/dev/null";
Dir::Etc::PreferencesParts "/dev/null";
Dir::State::Lists "lists";
Dir::State::Status "/dev/null";
APT::Default-Release "";
APT::Get::AllowUnauthenticated "false";
Acquire::AllowInsecureRepositories "false";
Acquire::AllowWeakRepositories "false";
Acquire::AllowDowngradeToInsecureRepositories "false";
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
#clear APT::Update::Post-Invoke-Stats;
"""
# Backports would otherwise lose to an older version.
_PREFERENCES = "Package: linux-source*\nPin: version *\nPin-Priority: 500\n"


class Archive(NamedTuple):
    mirrors: list[str]
    releases: list[str]
    keyring: Path

    def sources(self) -> Iterator[str]:
        options = f"[signed-by={self.keyring} target=Packages]"
        for mirror in self.mirrors:
            for release in self.releases:
                yield from (f"deb {options} {mirror} {release}{pocket} main" for pocket in POCKETS)


def _run(*words: object, folder: Path | None = None) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [*map(str, words)], cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )


def _last_error(done: subprocess.CompletedProcess[str]) -> str:
    return "".join(done.stderr.strip().splitlines()[-1:])


def own_archive() -> Archive:
    """The mirrors from which this machine gets its own release, and the releases from there on."""
    system = platform.freedesktop_os_release()
    family = [system["ID"], *system.get("ID_LIKE", "").split()]
    name = next((name for name in ("ubuntu", "debian") if name in family), None)
    if name is None:
        raise UserError(
            "only Debian and Ubuntu offer the kernel's source; name a tree with --kernel-source"
        )
    codename = system.get("UBUNTU_CODENAME") or system.get("VERSION_CODENAME")
    try:
        with (RELEASES / f"{name}.csv").open() as table:
            releases = [row["series"] for row in csv.DictReader(table) if row["version"]]
    except FileNotFoundError:
        raise UserError(f"install the package distro-info-data, {OTHERWISE}") from None
    if codename not in releases:
        raise UserError(f"{codename} is no known release; update distro-info-data, {OTHERWISE}")
    releases = releases[releases.index(codename) :]

    template = "$(REPO_URI) $(RELEASE) $(COMPONENT)"
    listed = _run("apt-get", "indextargets", "--no-release-info", "--format", template).stdout
    # A third party's archive may use the same suite names. It fails the signature check later.
    suites = {*releases, "oldstable", "stable", "testing", "unstable", "sid"}
    rows = (line.split() for line in listed.splitlines())
    mirrors = dict.fromkeys(r[0] for r in rows if r[2:] == ["main"] and r[1] in suites)
    if not mirrors:
        raise UserError(f"apt knows no mirror of {name} {codename}; add one, {OTHERWISE}")
    return Archive([*mirrors], releases, KEYRINGS / f"{name}-archive-keyring.gpg")


def _download(archive: Archive, scratch: Path) -> Path:
    for folder in ("state/lists/partial", "cache/archives/partial"):
        (scratch / folder).mkdir(parents=True)
    (scratch / "sources.list").write_text("".join(f"{line}\n" for line in archive.sources()))
    (scratch / "preferences").write_text(_PREFERENCES)
    (scratch / "apt.conf").write_text(_SETTINGS)
    paths = {"Etc::SourceList": "sources.list", "Etc::Preferences": "preferences"}
    paths |= {"State": "state", "Cache": "cache"}
    options = [f"-oDir::{key}={scratch / name}" for key, name in paths.items()]

    def apt(program: str, *words: str) -> subprocess.CompletedProcess[str]:
        return _run(program, "-c", "apt.conf", *options, *words, folder=scratch)

    # Some releases are not on the mirror, or have a key that this machine lacks. apt leaves those
    # out, and reports a failure that does not matter if another release has the package.
    update = apt("apt-get", "update")
    depends = apt("apt-cache", "depends", "linux-source").stdout
    if not (package := re.search(r"linux-source-[0-9.]+", depends)):
        cause = _last_error(update) or "it has no such package"
        raise UserError(
            f"found no signed linux-source on the mirror ({cause}); fix that, {OTHERWISE}"
        )
    if (done := apt("apt-get", "download", package[0])).returncode:
        raise UserError(f"cannot download {package[0]}: {_last_error(done)}")
    return next(scratch.glob("*.deb"))


def fetch(archive: Archive, scratch: Path) -> Path:
    """Unpacks the source under an empty folder, and returns its tree."""
    package, tree = _download(archive, scratch), scratch / "linux"
    tree.mkdir()
    done = _run("dpkg-deb", "--extract", package, scratch / "package")
    if not done.returncode:
        tarball = next((scratch / "package/usr/src").rglob("linux-source-*.tar.*"))
        done = _run("tar", "-xf", tarball, "-C", tree, "--strip-components=1", "--no-same-owner")
    if done.returncode:
        raise UserError(f"cannot unpack {package.name}: {_last_error(done)}")
    return tree
