"""Indexed meters."""

from collections.abc import Iterator

from finsy.proto import p4i, p4r

from rdswitch.compiler import Program
from rdswitch.core import Core
from rdswitch.p4runtime.arrays import locate_cells, select_cells
from rdswitch.p4runtime.status import invalid


class Meters:
    def __init__(self, core: Core, p4info: p4i.P4Info, program: Program) -> None:
        self._core = core
        self._meters = locate_cells("meter", p4info.meters, program.meters)
        self._configs: dict[int, p4r.MeterConfig] = {}

    def write(self, kind: int, message: p4r.MeterEntry) -> None:
        """Without a config, the cells go back to marking every packet green."""
        if kind != p4r.Update.MODIFY or not message.meter_id:
            raise invalid("a meter can only be modified, and needs its ID")
        config = p4r.MeterConfig()
        config.CopyFrom(message.config)
        buckets = (config.cir, config.cburst, config.pir, config.pburst)
        if min(buckets) < 0 or config.cir > config.pir:
            raise invalid(
                "a meter's rates and bursts cannot be negative, nor its CIR above its PIR"
            )
        for _, cells in select_cells("meter", self._meters, message.meter_id, message):
            for cell in cells:
                if message.HasField("config"):
                    self._configs[cell] = config
                    self._core.set_meter(cell, buckets)
                else:
                    self._configs.pop(cell, None)
                    self._core.set_meter(cell, None)

    def read(self, wanted: p4r.MeterEntry) -> Iterator[p4r.Entity]:
        for id_, cells in select_cells("meter", self._meters, wanted.meter_id, wanted):
            for cell in cells:
                index = p4r.Index(index=cell - self._meters[id_].start)
                entry = p4r.MeterEntry(meter_id=id_, index=index, config=self._configs.get(cell))
                yield p4r.Entity(meter_entry=entry)
