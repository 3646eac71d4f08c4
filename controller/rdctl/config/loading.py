"""A config together with the files that it names, checked as far as can be without a switch."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache

import grpc

from rdcommon.errors import UserError
from rdcommon.sections import Location
from rdcommon.yamlfile import Document
from rdctl.config.schema import Config, SwitchConfig, Tls
from rdctl.model import Target
from rdctl.pipeline import program
from rdctl.targets.base import QueueDriver
from rdctl.targets.tofino.settings import TofinoOptions


@dataclass(frozen=True)
class Endpoint:
    """How to reach a switch, and what it is to run. A change to any of it needs a new session."""

    name: str
    target: Target
    address: str
    device_id: int
    program: program.Program | None
    """None attaches to the program that is loaded."""
    pems: tuple[bytes, ...] = field(default=(), repr=False)
    """For TLS the authority, then for mutual TLS the key and the certificate."""
    netns: str | None = None
    tofino: TofinoOptions | None = None

    def credentials(self) -> grpc.ChannelCredentials | None:
        """None for plain text."""
        return grpc.ssl_channel_credentials(*self.pems) if self.pems else None

    def new_driver(self) -> QueueDriver:
        """The target's queue driver. Each is imported on demand, for a quick start."""
        match self.target:
            case "embedded":
                from rdctl.targets.embedded.driver import EmbeddedQueues

                return EmbeddedQueues(self.address, self.credentials())
            case "bmv2":
                from rdctl.targets.bmv2.driver import HtbQueues

                return HtbQueues(self.name, self.netns)
            case "tofino":
                from rdctl.targets.tofino.driver import TofinoQueues

                return TofinoQueues(self.tofino or TofinoOptions(), self.address, self.device_id)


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
        with _blame(document, ("switches", name, "pipeline")):
            code = None if _attaches(switch) else load_program(switch.pipeline, switch.target)
        with _blame(document, ("switches", name, "tls")):
            pems = _read_pems(switch.tls) if switch.tls else ()
        endpoints[name] = endpoint = Endpoint(
            name,
            switch.target,
            switch.address,
            switch.device,
            code,
            pems,
            switch.netns,
            switch.tofino,
        )
        if code:
            with _blame(document, ("switches", name)):
                code.pipeline.check(config.plans[name], endpoint.new_driver())
    return Deployment(document, config, endpoints)


def _attaches(switch: SwitchConfig) -> bool:
    return switch.target == "tofino" and switch.pipeline is None


@contextmanager
def _blame(document: Document, location: Location) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise document.error(location, str(error)) from None


def _read_pems(tls: Tls) -> tuple[bytes, ...]:
    """gRPC reports a bad file only as a failed connection, so OpenSSL is asked first."""
    try:
        pems = tuple(path.read_bytes() for path in (tls.ca, tls.key, tls.cert) if path)
    except OSError as error:
        raise UserError(f"cannot read {error.filename}: {error.strerror}") from None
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
