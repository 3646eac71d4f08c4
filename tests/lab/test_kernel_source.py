"""Fetching the kernel's source, from a signed archive that the test makes."""

import hashlib
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from rdcommon.errors import UserError
from rdlab.virtual import kernel, source

pytestmark = pytest.mark.skipif(not shutil.which("apt-get"), reason="apt is not on PATH")


def run(*words, **options):
    return subprocess.run(words, check=True, capture_output=True, **options).stdout


class Mirror:
    def __init__(self, root):
        self.root, self.keys = root / "mirror", root / "keys"
        self.keys.mkdir(0o700)
        for name in ("archive", "stranger"):
            self.gpg("--passphrase", "", "--quick-generate-key", f"{name}@test", "ed25519")
        self.keyring = root / "keyring.gpg"
        self.keyring.write_bytes(self.gpg("--export", "archive@test"))

    def gpg(self, *words, **options):
        return run("gpg", "--homedir", self.keys, "--batch", *words, **options)

    def package(self, version, tarball):
        tree = self.root / "trees" / version
        (tree / "DEBIAN").mkdir(parents=True)
        control = f"Package: linux-source-{version}\nVersion: {version}-1\nArchitecture: all\n"
        control += "Maintainer: test\nDescription: test\n"
        (tree / "DEBIAN/control").write_text(control)
        (path := tree / "usr/src" / tarball.format(version)).parent.mkdir(parents=True)
        (makefile := self.root / "Makefile").write_text(version)
        with tarfile.open(path, f"w:{path.suffix[1:]}") as archive:
            archive.add(makefile, f"linux-source-{version}/Makefile")
        run("dpkg-deb", "--build", tree, deb := self.root / f"{version}.deb")
        data = deb.read_bytes()
        location = (
            f"Filename: {deb.name}\nSize: {len(data)}\nSHA256: {hashlib.sha256(data).hexdigest()}\n"
        )
        meta = control.replace(f"-{version}\n", "\n", 1) + f"Depends: linux-source-{version}\n"
        return f"{control}{location}\n{meta}{location}".encode()

    def publish(self, suite, version, signer="archive", tarball="linux-source-{}.tar.xz"):
        architecture = run("dpkg", "--print-architecture", text=True).strip()
        index = self.package(version, tarball)
        path = self.root / f"dists/{suite}/main/binary-{architecture}/Packages"
        path.parent.mkdir(parents=True)
        path.write_bytes(index)
        release = f"Suite: {suite}\nDate: Wed, 01 Jan 2020 00:00:00 UTC\nComponents: main\n"
        release += f"Architectures: {architecture}\n" + "NotAutomatic: yes\n" * (
            "backports" in suite
        )
        release += f"SHA256:\n {hashlib.sha256(index).hexdigest()} {len(index)} "
        release += f"{path.relative_to(path.parents[2])}\n"
        if signer:
            signed = self.gpg("-u", f"{signer}@test", "--clearsign", input=release.encode())
            (path.parents[2] / "InRelease").write_bytes(signed)
        else:
            (path.parents[2] / "Release").write_text(release)

    def fetch(self, scratch):
        archive = source.Archive([f"copy://{self.root}"], ["own", "next", "later"], self.keyring)
        return (source.fetch(archive, scratch) / "Makefile").read_text()


@pytest.fixture
def mirror(tmp_path):
    mirror = Mirror(tmp_path)
    yield mirror
    run("gpgconf", "--homedir", mirror.keys, "--kill", "gpg-agent")


def system_state():
    folders = (Path("/etc/apt"), Path("/var/lib/apt"), Path("/var/cache/apt"))
    return {path: path.lstat().st_mtime_ns for folder in folders for path in folder.rglob("*")}


@pytest.mark.parametrize(
    "tarball",
    ["linux-source-{}.tar.xz", "linux-source-{0}/linux-source-{0}.tar.bz2"],
    ids=["debian", "ubuntu"],
)
def test_the_newest_signed_source_wins_and_the_system_is_untouched(mirror, tmp_path, tarball):
    mirror.publish("own", "6.1", tarball=tarball)
    mirror.publish("next-backports", "6.10", tarball=tarball)
    mirror.publish("later", "6.9", tarball=tarball)
    mirror.publish("later-updates", "8.0", signer="stranger")
    mirror.publish("later-backports", "9.0", signer=None)
    before = system_state()
    assert mirror.fetch(tmp_path / "scratch") == "6.10"
    assert system_state() == before


def test_a_package_that_was_changed_after_signing_is_refused(mirror, tmp_path):
    mirror.publish("own", "6.1")
    deb = mirror.root / "6.1.deb"
    deb.write_bytes(deb.read_bytes()[:-1] + b"!")
    with pytest.raises(UserError, match=r"cannot download linux-source-6.1"):
        mirror.fetch(tmp_path / "scratch")


def test_a_mirror_without_a_signed_source_is_an_error(mirror, tmp_path):
    mirror.publish("own", "6.1", signer="stranger")
    with pytest.raises(UserError, match=r"no signed linux-source.*--kernel-source"):
        mirror.fetch(tmp_path / "scratch")


@pytest.mark.parametrize(
    ("system", "name", "first"),
    [
        ({"ID": "debian", "VERSION_CODENAME": "bookworm"}, "debian", "bookworm"),
        ({"ID": "mint", "ID_LIKE": "ubuntu debian", "UBUNTU_CODENAME": "noble"}, "ubuntu", "noble"),
    ],
)
def test_the_mirror_is_the_one_that_serves_this_release(monkeypatch, system, name, first):
    listed = f"M/ {first} main\nM/ {first} contrib\nS/ {first}-security main\nX/ nodistro main\n"
    monkeypatch.setattr("platform.freedesktop_os_release", lambda: system)
    monkeypatch.setattr(source, "_run", lambda *_: subprocess.CompletedProcess((), 0, listed))
    archive = source.own_archive()
    assert (archive.mirrors, archive.releases[0]) == (["M/"], first)
    assert len(archive.releases) > 1
    assert archive.keyring.name == f"{name}-archive-keyring.gpg"


def test_a_folder_that_is_no_source_tree_is_refused(tmp_path):
    with pytest.raises(UserError, match="is no Linux source tree"):
        kernel.obtain(tmp_path)
