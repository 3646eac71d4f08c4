"""TLS and mutual TLS, for P4Runtime and for the queues."""

import asyncio
import subprocess

import pytest

from rdcommon import yamlfile
from rdcommon.errors import UserError
from rdctl.cli.check import examine
from rdctl.config.loading import prepare
from rdswitch.p4runtime.tls import server_credentials
from tests.controller.rig import CONFIG

MUTUAL = "{ca: ca.pem, cert: client.pem, key: client.key}"


@pytest.fixture(scope="module")
def site(shared_site):
    def certify(name, *options):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
        files = ["-keyout", f"{name}.key", "-out", f"{name}.pem", "-subj", f"/CN={name}"]
        subprocess.run(
            ["openssl", "req", "-x509", *key, *files, *options],
            cwd=shared_site.directory,
            capture_output=True,
            check=True,
        )

    signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext"]
    certify("ca")
    certify("stranger")
    certify("switch", *signed, "subjectAltName=IP:127.0.0.1")
    certify("elsewhere", *signed, "subjectAltName=DNS:elsewhere.invalid")
    certify("client", *signed, "extendedKeyUsage=clientAuth")
    return shared_site


def serve(site, tls, name="switch", mutual=False):
    folder = site.directory
    credentials = name and server_credentials(
        folder / f"{name}.pem", folder / f"{name}.key", folder / "ca.pem" if mutual else None
    )
    text = CONFIG + (f"    tls: {tls}\n" if tls else "")
    return site.configure(site.switch(credentials=credentials), text)


def problems(site):
    return asyncio.run(examine(prepare(yamlfile.read(site.config))))["s1"].problems


def test_a_switch_is_run_over_mutual_tls(site):
    switch = serve(site, MUTUAL, mutual=True)
    daemon = site.start()
    daemon.reach("primary")
    assert switch.queue_sets > 0
    daemon.kill()


def test_tls_needs_only_the_authority(site):
    serve(site, "{ca: ca.pem}")
    assert problems(site) == []


@pytest.mark.parametrize(
    ("tls", "name", "mutual"),
    [
        ("{ca: stranger.pem}", "switch", False),
        ("{ca: ca.pem}", "elsewhere", False),
        ("{ca: ca.pem}", None, False),
        (None, "switch", False),
        ("{ca: ca.pem}", "switch", True),
        (MUTUAL.replace("client", "stranger"), "switch", True),
    ],
    ids=["other-ca", "other-name", "plain-switch", "plain-client", "no-cert", "strange-cert"],
)
def test_neither_p4runtime_nor_the_queues_work_without_trust(site, tls, name, mutual):
    serve(site, tls, name, mutual)
    p4runtime, queues = problems(site)
    assert "UNAVAILABLE" in p4runtime
    assert queues.startswith("queues: ")


def test_a_key_that_does_not_fit_is_refused_before_connecting(site):
    serve(site, MUTUAL.replace("client.key", "stranger.key"))
    with pytest.raises(UserError, match=r":15: switches\.s1\.tls: .* is not the key of"):
        problems(site)
