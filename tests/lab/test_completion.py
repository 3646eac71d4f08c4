"""Tab completion of `rdlab`."""

from click.testing import CliRunner

from rdlab import cli


def test_the_script_is_for_the_users_shell():
    done = CliRunner().invoke(cli.app, ["--show-completion"], env={"SHELL": "/bin/zsh"})
    assert "_RDLAB_COMPLETE=zsh_complete" in done.output


def test_installing_twice_adds_one_line_and_keeps_the_rest(tmp_path):
    (bashrc := tmp_path / ".bashrc").write_text("alias l=ls")
    for _ in range(2):
        environment = {"SHELL": "/bin/bash", "HOME": str(tmp_path)}
        assert CliRunner().invoke(cli.app, ["--install-completion"], env=environment).exit_code == 0
    own, added = bashrc.read_text().splitlines()
    assert own == "alias l=ls"
    assert "_RDLAB_COMPLETE=bash_source" in added
