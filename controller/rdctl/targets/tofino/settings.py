"""The `tofino:` block of a switch in the config file."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from rdcommon.sections import LocalPath, Section

# DEV_PORT_VALIDATE in the SDE's bf_types.h: seven bits for a pipe's 72 ports, the pipe above them.
PIPE_SHIFT = 7
PORTS_PER_PIPE = 72
PIPES = 4


def pipe_of(port: int) -> int:
    return port >> PIPE_SHIFT


def device_port(port: int) -> int:
    """Return `port`, or raise ValueError if no Tofino has it."""
    if not (0 <= pipe_of(port) < PIPES and port % (1 << PIPE_SHIFT) < PORTS_PER_PIPE):
        raise ValueError(
            f"{port} is not a Tofino device port; use the D_P column of bfshell's `ucli pm show -a`"
        )
    return port


class PortSettings(Section):
    """How to bring a port up."""

    speed: Literal["1G", "10G", "25G", "40G", "50G", "100G", "200G", "400G"]
    fec: Literal["none", "fc", "rs"] | None = Field(
        None, description="Default: rs at 200G and 400G, otherwise none."
    )
    lanes: Literal[1, 2, 4, 8] | None = Field(None, description="Default: the SDE's for the speed.")
    autoneg: bool | None = Field(None, description="Default: the SDE's for the cable.")


class TofinoSettings(Section):
    """Where the SDE is, and which ports to bring up."""

    bfrt_port: int = Field(
        50052, ge=1, le=65535, description="BF Runtime's TCP port, on the host of `address`."
    )
    sde_install: LocalPath | None = Field(
        None, description="Where the SDE's Python client is installed. Default: $SDE_INSTALL."
    )
    ports: dict[Annotated[int, AfterValidator(device_port)], PortSettings] = Field(
        default_factory=dict, description="Ports to bring up. Others are left as they are."
    )
