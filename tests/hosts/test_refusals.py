"""Bad input, and machines that lack something."""

import errno
import json

import pytest
from click.testing import CliRunner

from rdcommon.errors import UserError
from rdcommon.quantities import DSCP_NAMES
from rdhost import controls, libbpf, markers, objects, programs
from rdhost.build import build
from rdhost.cli import app
from rdhost.parameters import KINDS, ONE


@pytest.mark.parametrize(
    ("kind", "spellings", "value"),
    [
        ("time", ["10ms", "10 ms", " 0.01s", "10000us", "10MS"], 10_000),
        ("time_or_auto", ["auto"], 0),
        ("fraction", ["25%", "25 %", 0.25, ".25", "2.5e-1"], ONE // 4),
        ("rate", ["100Mbit", "100 Mbps", "0.1gbit", "100Mbit/s"], 10**8),
        ("count", [3, "3", 3.0], 3),
        ("switch", [True, "on", "Yes"], 1),
        ("dscp", ["EF", "ef", 46, "0x2e"], 46),
        *(("dscp", [name], value) for name, value in DSCP_NAMES.items()),
    ],
)
def test_a_value_means_what_it_says(kind, spellings, value):
    assert {KINDS[kind].parse(spelling) for spelling in spellings} == {value}


@pytest.mark.parametrize(
    ("kind", "spellings"),
    [
        ("time", [10, "0ms", "-1ms", "11s", "nan", "1e99s", "9" * 5000 + "s", ""]),
        ("fraction", [5, "101%", 0]),
        ("rate", ["100MB", "100MBps", 100]),
        ("count", [1.5, 0, True]),
        ("dscp", [184, "0xb8", "R"]),
    ],
)
def test_a_doubtful_value_is_refused_in_one_short_line(kind, spellings):
    for spelling in spellings:
        with pytest.raises(UserError, match=r"^expected .{10,120}$"):
            KINDS[kind].parse(spelling)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("load vegas", "no control is called 'vegas'; there are .*rd_vegas"),
        ("load rd_cx --set pmax=1%", "rd_cx has no parameter 'pmax'; it has .*p_max"),
        ("load rd_cx --set delta_th=20", "rd_cx: delta_th: expected a time .* such as 20ms"),
        ("load rd_cx --set delta_max=10ms", r"delta_th \(20ms\) must not be above delta_max"),
        ("load rd_cx --set p_max", "expected KEY=VALUE"),
        ("load rd_cx --set p_max=1% --set p_max=2%", "given twice"),
        ("load --set p_max=1%", "--set needs a control"),
        ("load rd_cx rd_vegas --as both", "--as needs one control"),
        ("load rd_cx --as a_name_that_is_too_long", "1 to 15 letters"),
        ("mark", "expected either"),
        ("mark --cc rd_cx true", "expected either"),
        ("mark --cc rd_vegaz", "no control is called 'rd_vegaz'"),
        ("mark --cc reno --dscp 184", "184, for one, is the TOS byte of DSCP 46"),
        ("mark --user no-such-user true", "there is no user"),
    ],
)
def test_a_wrong_command_is_refused_with_the_cause(arguments, message):
    with pytest.raises(UserError, match=message):
        CliRunner().invoke(app, arguments.split(), catch_exceptions=False)


def test_unloading_everything_spares_a_running_lab_s_controls(monkeypatch):
    user_s, lab_s = (
        controls.Loaded(name, "rd_cx", {}, name == "lab", 0) for name in ("own", "lab")
    )
    unloaded = []
    monkeypatch.setattr(controls, "loaded", lambda: [user_s, lab_s])
    monkeypatch.setattr(controls, "unload", unloaded.append)
    monkeypatch.setattr(markers, "attached", list)
    for arguments in ["unload"], ["unload", "own", "misspelt"], ["unload", "lab"]:
        CliRunner().invoke(app, arguments)
    assert unloaded == [user_s, lab_s]


def test_the_list_names_every_control():
    listed = json.loads(CliRunner().invoke(app, ["list", "--json"]).output)["controls"]
    text = CliRunner().invoke(app, ["list"]).output
    for name, program in programs.controls().items():
        assert name in [row["name"] for row in listed]
        assert program.summary in text


@pytest.mark.parametrize(
    ("number", "has_types", "message"),
    [
        (errno.ENOSYS, True, "needs CONFIG_BPF_SYSCALL"),
        (errno.EPERM, True, "use sudo"),
        (errno.ESRCH, False, "needs CONFIG_DEBUG_INFO_BTF"),
        (None, True, "needs Linux 5.10 or later, with CONFIG_BPF_JIT"),
    ],
)
def test_a_kernel_that_cannot_load_a_control_is_told_what_it_lacks(
    monkeypatch, tmp_path, number, has_types, message
):
    def kernel_has(_):
        if number:
            raise OSError(number, "no")
        return False

    monkeypatch.setattr(libbpf, "kernel_has", kernel_has)
    monkeypatch.setattr(objects, "KERNEL_TYPES", tmp_path if has_types else tmp_path / "none")
    with pytest.raises(UserError, match=message), controls.private("rd_vegas"):
        pass


@pytest.mark.live
def test_the_verifier_s_reason_is_passed_on(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    source = tmp_path / "wrong.c"
    westwood = programs.control("rd_westwood").path.read_text()
    source.write_text(westwood.replace("increase(tp, acked, ONE)", "tp->mss_cache = 0"))
    monkeypatch.setattr(programs, "control", lambda _: programs.read(source))
    with pytest.raises(UserError, match=r"refuses: .*write"), controls.private("wrong"):
        pass


def test_a_missing_compiler_and_a_shared_cache_are_named(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("CLANG", str(tmp_path / "clang"))
    with pytest.raises(UserError, match="install clang"):
        build(programs.control("rd_cx"))
    (tmp_path / "rdhost").chmod(0o777)
    with pytest.raises(UserError, match="another user can write"):
        build(programs.control("rd_cx"))


def test_ctrl_c_ends_a_command_quietly_with_status_130(monkeypatch):
    def interrupted():
        raise KeyboardInterrupt

    monkeypatch.setattr(controls, "loaded", interrupted)
    result = CliRunner().invoke(app, ["unload"])
    assert (result.exit_code, result.output) == (130, "")
