"""What `rdhost list` shows."""

import os
from contextlib import suppress
from typing import Any

from rdhost import controls, markers, programs
from rdhost.objects import NotPermittedError

State = dict[str, list[dict[str, Any]]]


def collect() -> State:
    """Without privileges it shows which controls are loaded, but no settings and no markers."""
    available, loaded, attached = controls.available(), [], []
    if os.geteuid() == 0:
        with suppress(NotPermittedError):
            loaded, attached = controls.loaded(), markers.attached()
    rows = {
        name: (name, {} if name in available else program.written({}))
        for name, program in programs.controls().items()
    }
    rows |= {it.name: (it.control, it.settings) for it in loaded}
    return {
        "controls": [
            {"name": name, "control": control, "loaded": name in available, "parameters": settings}
            for name, (control, settings) in rows.items()
        ],
        "markers": [
            {"name": it.name, "interfaces": it.interfaces, "parameters": it.settings}
            for it in attached
        ],
    }


def render(state: State) -> str:
    lines = []
    for row in state["controls"]:
        status, known = "loaded" if row["loaded"] else "-", programs.controls().get(row["control"])
        # Another version of rdhost may have loaded it.
        meanings = {key: it.meaning for key, it in known.parameters.items()} if known else {}
        lines.append(f"{row['name']:16}{status:8}{known.summary if known else row['control']}")
        for key, value in row["parameters"].items():
            lines.append(f"{'':26}{f'{key}={value}':18} {meanings.get(key, '')}")
    for row in state["markers"]:
        settings = "".join(f", {key}={value}" for key, value in row["parameters"].items())
        lines.append(f"{row['name']:15} loaded  on {' '.join(row['interfaces'])}{settings}")
    return "\n".join(lines)
