"""The numbers that the P4 sources name. `make p4` collects them, so they are stated only there."""

import json
from collections.abc import Mapping
from pathlib import Path

COMPILED = Path(__file__).parent.parent / "compiled"

P4: Mapping[str, int] = json.loads((COMPILED / "constants.json").read_bytes())
"""By name, such as RD_MAX_AGE. The bytes of a header are under `sizeof(NAME)`."""

BRIDGE_BYTES = P4["sizeof(rd_bridge_h)"]
UNLIMITED = P4["RD_UNLIMITED"]
