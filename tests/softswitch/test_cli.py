"""The rdswitch command and its cache."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from finsy.proto import p4r, p4r_grpc

from rdcommon.errors import UserError
from rdswitch.build import build_program
from tests.softswitch import kit


def rdswitch(*arguments, **options):
    return subprocess.run([*kit.RDSWITCH, *arguments], capture_output=True, text=True, **options)


def capabilities(channel):
    with channel:
        return p4r_grpc.P4RuntimeStub(channel).Capabilities(p4r.CapabilitiesRequest(), timeout=20)


def test_run_reports_its_port_serves_and_stops_cleanly():
    with kit.running("run", "--grpc", "127.0.0.1:0") as (process, address):
        assert capabilities(grpc.insecure_channel(address)).p4runtime_api_version
    assert process.returncode == 0


def test_mutual_tls_admits_only_a_client_with_a_certificate(tmp_path):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    files = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key]
    subprocess.run([*request.split(), *files], check=True, capture_output=True)
    options = ["--tls-cert", cert, "--tls-key", key, "--tls-client-ca", cert]
    with kit.running("run", "--grpc", "127.0.0.1:0", *options) as (_, address):

        def secure(*identity):
            credentials = grpc.ssl_channel_credentials(cert.read_bytes(), *identity)
            return grpc.secure_channel(address, credentials)

        assert capabilities(secure(key.read_bytes(), cert.read_bytes())).p4runtime_api_version
        for stranger in (secure(), grpc.insecure_channel(address)):
            with pytest.raises(grpc.RpcError):
                capabilities(stranger)


def test_compile_fills_the_cache():
    word, library = rdswitch("compile", kit.JSON).stdout.split(maxsplit=1)
    assert word == "ready"
    assert os.access(library.strip(), os.R_OK)


@pytest.mark.parametrize(
    ("command", "content", "message"),
    [
        ("compile missing.json", "", "missing.json: No such file"),
        ("compile f.json", "control c() {}", "f.json: not JSON"),
        ("run -i eth0", "", "expected PORT@IFACE"),
        ("run -i 1@eth0:1", "", "'eth0:1' cannot be an interface's name"),
        (
            "run --ports f.json",
            '\ufeff{"1": {"delay": 1}}',
            "f.json: ports.1.delay: unknown key; did you mean 'delay_s'?",
        ),
        ("run --tls-cert f.json --tls-key f.json", "", "not a PEM certificate"),
        ("wire --wires f.json", '{"wires": [[{}]]}', "f.json: wires.0: expected a list of two"),
    ],
)
def test_bad_input_gets_one_line_that_names_the_cause(tmp_path, command, content, message):
    (tmp_path / "f.json").write_text(content)
    result = rdswitch(*command.split(), cwd=tmp_path)
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1)
    assert message in result.stderr


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "rdswitch"


def test_switches_that_start_together_compile_once(cache, tmp_path, monkeypatch):
    log = tmp_path / "log"
    monkeypatch.setenv("CXX", f"""sh -c 'echo ran >> "$0"; exec c++ "$@"' {log}""")
    with ThreadPoolExecutor(4) as pool:
        (library,) = set(pool.map(build_program, ["int x;"] * 4))
    assert library.parent == cache
    assert log.read_text() == "ran\n"


def test_a_cache_that_others_can_write_is_refused(cache):
    cache.mkdir()
    cache.chmod(0o777)
    with pytest.raises(UserError, match="another user can write"):
        build_program("int x;")


def test_a_missing_compiler_is_named(cache, monkeypatch):
    monkeypatch.setenv("CXX", "nonesuch++")
    with pytest.raises(UserError, match=r"nonesuch\+\+ is not on PATH"):
        build_program("int x;")
