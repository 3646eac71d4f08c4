"""Runs the benchmarks one after another: `python -m bench [NAME]...`."""

import subprocess
import sys

BENCHMARKS = (
    "cli_start",
    "compile_time",
    "packet_rate",
    "policy_rate",
    "frame_cost",
    "lab_analysis",
    "lab_load",
    "lab_start",
    "virtual_clock",
    "controller_recovery",
    "controller_scale",
    "controller_memory",
    "controller_rules",
    "controller_flows",
    "controller_tofino",
)


def main() -> None:
    missed = []
    for name in sys.argv[1:] or BENCHMARKS:
        print(f"\n{name}", flush=True)
        if subprocess.run([sys.executable, "-m", f"bench.{name}"], check=False).returncode:
            missed.append(name)
    if missed:
        sys.exit(f"\nmissed a goal or failed: {', '.join(missed)}")


if __name__ == "__main__":
    main()
