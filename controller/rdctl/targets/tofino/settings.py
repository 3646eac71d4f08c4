"""The `tofino:` block of a switch in the config file."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, StrictInt, model_validator

from rdcommon.sections import LocalPath, Section
from rdctl.model import PerClass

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


class QueueChoice(Section):
    """Which two queues of each link RD takes, and how they rank among the port's others."""

    R: StrictInt = Field(0, ge=0, le=127, description="The queue ID of class R.")
    D: StrictInt = Field(1, ge=0, le=127, description="The queue ID of class D.")
    priority: StrictInt = Field(0, ge=0, le=7, description="The max_priority of both queues.")
    guarantee_priority: StrictInt = Field(
        7, ge=0, le=7, description="The min_priority of a queue that has a guaranteed rate."
    )

    @property
    def ids(self) -> PerClass[int]:
        return PerClass(self.R, self.D)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.R == self.D:
            raise ValueError(f"R and D both have queue {self.R}; give each its own")
        return self


class TofinoSettings(Section):
    """Where the SDE is, which ports to bring up, and which queues to use."""

    bfrt_port: int = Field(
        50052,
        ge=1,
        le=65535,
        description="BF Runtime's TCP port, on the host of `address`. An `address` with any other "
        "port is taken for the P4Runtime server.",
    )
    sde_install: LocalPath | None = Field(
        None, description="Where the SDE's Python client is installed. Default: $SDE_INSTALL."
    )
    ports: dict[Annotated[int, AfterValidator(device_port)], PortSettings] = Field(
        default_factory=dict, description="Ports to bring up. Others are left as they are."
    )
    queues: QueueChoice = Field(default_factory=QueueChoice)
    ifg_compensation: StrictInt | None = Field(
        None,
        ge=0,
        le=255,
        description="The bytes that shapers add to each frame, in every pipe that has a link. "
        "`rdctl tofino selftest` says what to give. Default: left as it is.",
    )

    def bfrt_address(self, address: str) -> str:
        """BF Runtime's, given the switch's `address`."""
        return f"{address.rpartition(':')[0]}:{self.bfrt_port}"

    def is_bfrt(self, address: str) -> bool:
        return int(address.rpartition(":")[2]) == self.bfrt_port
