"""Entries for p4src/fifo/sort.p4, which gives a link two classes other than R and D."""

from rdctl.model import CLASS_D, CLASS_R
from rdctl.pipeline.entries import Entries, Ternary, action, key

TABLES = ("rd_sorting",)


def entries(entry_port: int, **second_class: Ternary) -> Entries:
    """Packets that match take D's position, and all others R's."""
    return {
        key("rd_sorting", port=entry_port, priority=1): action("rd_sort", number=CLASS_R),
        key("rd_sorting", port=entry_port, priority=2, **second_class): action(
            "rd_sort", number=CLASS_D
        ),
    }
