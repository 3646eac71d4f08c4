"""Checks that the machine kept up. If not, a run measured the machine and not the policy."""

from collections.abc import Mapping
from dataclasses import dataclass, field

MAX_LOST = 0.001
MAX_LATE = 0.02
MAX_CPU = 0.93
# On two free cores BMv2's threads wait for each other 0.7 to 0.85 times as long as they run. From
# 0.92 on, packets are late before they reach a queue, and deadlines drop 4% or more of voice.
MAX_WAITING = 0.9
FEW_THREADS = 0.2
# Counters are read at slightly different moments, so a few packets prove nothing.
FEW_PACKETS = 20


@dataclass
class Health:
    """Counts since the end of the warm-up."""

    sent_packets: int = 0
    unexplained_losses: int = 0
    """Lost between the hosts, beyond what the switches and the links' random loss account for."""
    missed_captures: int = 0
    datagrams: int = 0
    late_datagrams: int = 0
    failed_connections: int = 0
    emulation: dict[str, dict[str, float]] = field(default_factory=dict)
    """The statistics of each embedded switch, and of the wires."""
    cpu: Mapping[str, float] = field(default_factory=dict)
    """The cores that each of the lab's programs used."""
    kept_waiting: Mapping[str, float] = field(default_factory=dict)
    """By switch, how many of its threads waited for a processor, on average."""
    cores: int = 1
    tcp_memory_pressures: int = 0
    """How often TCP ran short of memory, warm-up included. Hosts then drop what they receive."""

    def faults(self) -> list[str]:
        """Each reason for which the run is invalid."""
        faults = []

        def check(count: float, total: float, limit: float, what: str) -> None:
            if count > limit * total + FEW_PACKETS:
                faults.append(what.format(f"{count / max(total, count):.2%}"))

        for name, stats in self.emulation.items():
            check(stats["lost_frames"], stats["frames"], MAX_LOST, name + " lost {} of its frames")
            check(stats["late_frames"], stats["frames"], MAX_LATE, name + " sent {} of frames late")
        check(self.unexplained_losses, self.sent_packets, MAX_LOST, "{} of packets vanished")
        check(self.late_datagrams, self.datagrams, MAX_LATE, "{} of datagrams were sent late")
        if self.missed_captures:
            faults.append(f"the captures missed {self.missed_captures} frames")
        if self.tcp_memory_pressures:
            faults.append("TCP ran short of memory; raise the sysctl net.ipv4.tcp_mem")
        if sum(self.cpu.values()) > MAX_CPU * self.cores:
            faults.append("the lab used every core")
        # An embedded switch counts its late frames itself.
        faults += [
            f"{name} was kept waiting for a processor"
            for name, waiting in self.kept_waiting.items()
            if name not in self.emulation
            and waiting > max(MAX_WAITING * self.cpu[name], FEW_THREADS)
        ]
        # BMv2 has several threads. Each of our own programs does its work in one.
        faults += [
            f"{name} used a whole core"
            for name, cores in self.cpu.items()
            if cores > MAX_CPU and (name in self.emulation or not name.startswith("switch "))
        ]
        return faults
