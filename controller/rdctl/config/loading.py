"""A config together with the files that it names, checked as far as can be without a switch."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

from rdcommon import files
from rdcommon.errors import UserError
from rdcommon.sections import Location
from rdcommon.yamlfile import Document
from rdctl.config.schema import Config, Tls
from rdctl.loop import capacity
from rdctl.pipeline import program
from rdctl.targets.endpoint import Endpoint
from rdctl.targets.registry import TARGETS

_MOST_PEM_MIB = 4


@dataclass(frozen=True)
class Deployment:
    """All that a controller needs to run."""

    document: Document
    config: Config
    endpoints: dict[str, Endpoint]


def prepare(document: Document) -> Deployment:
    """Validate a config and read its pipelines and certificates, or raise UserError."""
    config = document.validate(Config)
    load_program = cache(program.load)
    endpoints = {}
    for name, switch in config.switches.items():
        target, code = TARGETS[switch.target], None
        if switch.pipeline or target.runs_built_in:
            with _blame(document, ("switches", name, "pipeline")):
                code = load_program(switch.pipeline, target.device_config_suffix)
        with _blame(document, ("switches", name, "tls")):
            pems = _read_pems(switch.tls) if switch.tls else ()
        endpoints[name] = endpoint = Endpoint(
            name, target, switch.server, switch.device, code, pems, switch.own_setting
        )
        driver = endpoint.new_driver()
        for link in config.plans[name].links:
            if fault := driver.link_fault(link):
                raise document.error(("switches", name, "links", link.port), fault)
        if code:
            with _blame(document, ("switches", name)):
                capacity.check(code.pipeline, config.plans[name], driver)
    return Deployment(document, config, endpoints)


@contextmanager
def _blame(document: Document, location: Location) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise document.error(location, str(error)) from None


def _read_pems(tls: Tls) -> tuple[bytes, ...]:
    """gRPC reports a bad file only as a failed connection, so OpenSSL is asked first."""
    pems = tuple(files.read_bytes(p, _MOST_PEM_MIB) for p in (tls.ca, tls.key, tls.cert) if p)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        context.load_verify_locations(tls.ca)
    except ssl.SSLError:
        raise UserError(f"{tls.ca} holds no certificate; give one in PEM format") from None
    try:
        if tls.cert:
            context.load_cert_chain(tls.cert, tls.key, password="")
    except ssl.SSLError:
        raise UserError(
            f"{tls.key} is not the key of {tls.cert}; give a matching PEM pair with no passphrase"
        ) from None
    return pems
