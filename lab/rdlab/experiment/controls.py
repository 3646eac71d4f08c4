"""Which of rdhost's congestion controls a group asks for, and with which options."""

from rdcommon.errors import UserError
from rdcommon.quantities import format_rate
from rdcommon.sections import LocatedError
from rdhost import programs
from rdlab.experiment.group import Group
from rdlab.experiment.kinds import OverTcp

DIFFSERV = "rd_diffserv"


def tcp(group: Group) -> OverTcp:
    """The group's TCP settings. A group that is not TCP gets the defaults, and so no `cc`."""
    sender = group.sender
    return sender if isinstance(sender, OverTcp) else OverTcp()


def is_rdhost_control(group: Group) -> bool:
    return tcp(group).cc in programs.controls()


def options(group: Group) -> dict[str, object]:
    """The congestion control's options. Diff-Serv TCP's target defaults to the profile's rate."""
    settings = tcp(group)
    if settings.cc == DIFFSERV and group.profile:
        return {"target": format_rate(group.profile.rate), **settings.cc_options}
    return settings.cc_options


def markers(group: Group) -> set[tuple[str, str]]:
    """The hosts that need a marker for this group, each with the marker's name."""
    settings, source, destination = tcp(group), str(group.source), str(group.destination)
    needed = {(source, "echo"), (destination, "echo")} if settings.cc == DIFFSERV else set()
    return needed | ({(source, "tmd")} if settings.flag_slow_start else set())


def check(group: Group) -> None:
    settings = tcp(group)
    if not is_rdhost_control(group):
        if settings.cc_options:
            known = ", ".join(programs.controls())
            raise LocatedError(["cc_options"], f"are only for {known}, and not for {settings.cc}")
        return
    try:
        programs.control(str(settings.cc)).values(options(group))
    except UserError as error:
        raise LocatedError(["cc_options"], str(error)) from None
