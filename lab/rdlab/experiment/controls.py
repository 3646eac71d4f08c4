"""Which of rdhost's congestion controls a group asks for, and with which options."""

from rdctl.quantities import format_rate
from rdctl.yamlfile import PlacedError
from rdhost import programs
from rdhost.errors import HostError
from rdlab.experiment.file import Group

DIFFSERV = "rd_diffserv"


def is_ours(group: Group) -> bool:
    return group.cc in programs.controls()


def options(group: Group) -> dict[str, object]:
    """Diff-Serv TCP aims at the rate of its profile unless it is told otherwise."""
    if group.cc == DIFFSERV and group.profile:
        return {"target": format_rate(group.profile.rate), **group.cc_options}
    return group.cc_options


def markers(group: Group) -> set[tuple[str, str]]:
    """The hosts that need a marker for this group, each with the marker's name."""
    source, destination = str(group.source), str(group.destination)
    needed = {(source, "echo"), (destination, "echo")} if group.cc == DIFFSERV else set()
    return needed | ({(source, "tmd")} if group.flag_slow_start else set())


def check(group: Group) -> None:
    if not is_ours(group):
        if group.cc_options:
            known = ", ".join(programs.controls())
            raise PlacedError(["cc_options"], f"are only for {known}, and not for {group.cc}")
        return
    try:
        programs.control(str(group.cc)).values(options(group))
    except HostError as error:
        raise PlacedError(["cc_options"], str(error)) from None
