"""The committed output of p4c matches the P4 sources."""

import pytest

from p4src.compile import COMPILED, compile_v1model, source_hash


def test_the_compiled_program_is_not_stale():
    assert (COMPILED / "v1model.sha256").read_text().strip() == source_hash("v1model"), "make p4"


@pytest.mark.p4c
def test_p4c_compiles_the_program_without_warnings(tmp_path, capfd):
    compile_v1model(tmp_path)
    assert capfd.readouterr().err == ""
    for name in ("v1model.p4info.txtpb", "constants.json"):
        assert (tmp_path / name).read_text() == (COMPILED / name).read_text()
