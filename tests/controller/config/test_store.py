"""The config is replaced whole or not at all, and stays what and whose it was."""

import os
import stat

import pytest

from rdcommon.errors import UserError
from rdctl.config import store


@pytest.fixture
def path(tmp_path):
    (tmp_path / "c.yaml").write_text("old\n")
    return tmp_path / "c.yaml"


def test_mode_owner_and_symlinks_are_kept(path):
    owner = (1234, 4321) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(path, *owner)
    path.chmod(0o640)
    os.utime(path, (0, 0))
    link = path.with_name("link.yaml")
    link.symlink_to(path.name)
    store.rewrite(link, str.upper)
    after = path.stat()
    assert (link.is_symlink(), path.read_text()) == (True, "OLD\n")
    assert (stat.S_IMODE(after.st_mode), after.st_uid, after.st_gid) == (0o640, *owner)
    assert after.st_mtime > 0
    assert sorted(path.parent.iterdir()) == [path, link]


def test_a_reader_that_has_it_open_sees_the_old_text_whole(path):
    with path.open() as reader:
        store.rewrite(path, str.upper)
        assert reader.read() == "old\n"


def test_an_edit_made_meanwhile_is_kept(path):
    def edit(text):
        if "theirs" not in text:
            path.write_text(text + "theirs\n")
        return text + "ours\n"

    store.rewrite(path, edit)
    assert path.read_text() == "old\ntheirs\nours\n"


def test_a_file_that_keeps_changing_is_left_to_its_writer(path):
    def edit(text):
        path.write_text(text + "theirs\n")
        return "ours\n"

    with pytest.raises(UserError, match="keeps writing"):
        store.rewrite(path, edit)
    assert "ours" not in path.read_text()
    assert list(path.parent.iterdir()) == [path]


def test_it_never_writes_a_file_too_large_to_read_back(path):
    with pytest.raises(UserError, match="limit of 1 MiB"):
        store.rewrite(path, lambda text: text * 300_000)
    assert path.read_text() == "old\n"
