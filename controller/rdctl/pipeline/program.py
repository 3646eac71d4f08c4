"""A compiled P4 program, as the files in a `pipeline:` directory hold it."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

from finsy.proto import p4i
from google.protobuf import text_format

from rdcommon import files
from rdcommon.errors import UserError
from rdctl.pipeline.constants import COMPILED
from rdctl.pipeline.p4info import Pipeline

BUILT_IN = COMPILED / "v1model.p4info.txtpb"

_P4INFO_SUFFIX = ".p4info.txtpb"
_MOST_MIB = 512


@dataclass(frozen=True)
class Program:
    """Two programs are equal when their cookies are."""

    cookie: int
    """A hash of the rest. The switch keeps it, so a restart can tell that no push is needed."""
    p4info: p4i.P4Info = field(compare=False)
    device_config: bytes = field(compare=False, repr=False)
    pipeline: Pipeline = field(compare=False)


def load(directory: Path | None, suffix: str = ".json") -> Program:
    """Read NAME.p4info.txtpb and the device config NAME`suffix`. None means the built-in one."""
    p4info_path = BUILT_IN if directory is None else _find_p4info(directory)
    stem = p4info_path.name.removesuffix(_P4INFO_SUFFIX)
    config_path = p4info_path.with_name(stem + suffix)
    text, device_config = (files.read_bytes(path, _MOST_MIB) for path in (p4info_path, config_path))
    try:
        p4info = text_format.Parse(text, p4i.P4Info(), allow_unknown_field=True)
    except (text_format.ParseError, UnicodeDecodeError) as error:
        raise UserError(f"{p4info_path} is not a P4Info in text format: {error}") from None
    if not device_config:
        raise UserError(f"{config_path} is empty; compile the program again")
    digest = hashlib.sha256(p4info.SerializeToString(deterministic=True) + device_config).digest()
    return Program(int.from_bytes(digest[:8]), p4info, device_config, Pipeline(p4info))


def _find_p4info(directory: Path) -> Path:
    if not directory.is_dir():
        raise UserError(f"{directory} is not a directory; name the one that the compiler wrote to")
    found = list(directory.glob("*" + _P4INFO_SUFFIX))
    if len(found) != 1:
        raise UserError(f"{directory} holds {len(found)} files NAME{_P4INFO_SUFFIX}; it needs one")
    return found[0]
