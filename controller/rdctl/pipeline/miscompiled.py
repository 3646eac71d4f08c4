"""Finds the faults that Tofino's compiler leaves in its output without failing."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from rdcommon.errors import UserError

GOOD_COMPILERS = (
    "use the SDE's own bf-p4c, p4c 1.2.5.10 or earlier, or a p4c that has pull request 5753 "
    "(1.2.5.11 to 1.2.5.17 lack it)"
)

# The assembly looks like YAML, but repeats its keys and is far too long for a YAML library.
_PARSER = re.compile(r"(?m)^parser (\w+).*:\n((?:(?: .*)?\n)*)")
_STATE = re.compile(r"(?m)^ {4}(\S+):\n((?: {5}.*\n)*)")
_UNCONDITIONAL = re.compile(r"(?m)^ {6}\*:$")
_LOAD = re.compile(r"(?m)^ +load: \{ \w")
_MATCH = re.compile(r"(?m)^ +match: \[.*(?:byte|half)")
_SHIFTED_ERRORS = re.compile(r"(?m)^ +\S+\.parser_err:.* [BHW]\d+\([1-9]")


def lost_selects(assembly: str) -> Iterator[str]:
    """The faulty compiler keeps all of a select's transitions or only the first, but no match."""
    for gress, states in _PARSER.findall(assembly):
        if _LOAD.search(states) and not _MATCH.search(states):
            yield f"the {gress} parser loads match registers and never matches on one"
        for name, transitions in _STATE.findall(states):
            if len(_UNCONDITIONAL.findall(transitions)) > 1:
                yield f"the {gress} parser's state {name} has several transitions and no match"


def overfull_tables(context: str) -> Iterator[str]:
    """A table without a `size` gets 512 rows, however many constant entries it has."""
    for table in json.loads(context)["tables"]:
        entries = len(table.get("static_entries", ()))
        stages = table.get("match_attributes", {}).get("stage_tables", ())
        rows = sum(stage["size"] for stage in stages)
        # A few entries may be held by a gateway, which has no rows.
        if 0 < rows < entries:
            yield f"table {table['name']} has {entries} constant entries but {rows} rows"


def check(output: Path) -> list[Path]:
    """Check each pipeline that the compiler wrote below `output`, and give their folders."""
    assemblies = sorted(output.rglob("*.bfa"))
    if not assemblies:
        raise UserError(
            f"{output} holds no assembly (*.bfa); name the folder that the compiler wrote to, "
            "which is the build's folder and not the installed one"
        )
    for path in assemblies:
        try:
            _check_pipeline(path)
        except OSError as error:
            raise UserError(f"cannot read {error.filename}: {error.strerror}") from None
        except ValueError, KeyError, TypeError:
            raise UserError(f"{path.parent} is not the compiler's output; compile again") from None
    return [path.parent for path in assemblies]


def _check_pipeline(path: Path) -> None:
    assembly = path.read_text()
    if not any(_STATE.search(states) for _, states in _PARSER.findall(assembly)):
        raise UserError(f"{path} holds no parser that this check can read; compile again")
    for fault in lost_selects(assembly):
        raise UserError(
            f"{path}: the compiler has dropped the parser's selects, so the chip would misread "
            f"frames ({fault}); {GOOD_COMPILERS}"
        )
    if _SHIFTED_ERRORS.search(assembly):
        raise UserError(
            f"{path}: the compiler has put parser_err where the parser does not write it, so "
            "damaged frames would pass; give that field a @pa_container_size of 16"
        )
    context = path.with_name("context.json")
    for fault in overfull_tables(context.read_text()):
        raise UserError(f"{context}: {fault}; give it a larger size")
