"""Keeps a switch's tables equal to what is wanted, writing only the differences."""

from collections.abc import Hashable, Iterable

from finsy.proto import p4r

from rdctl.pipeline.client import P4Client
from rdctl.pipeline.entries import Action, Entries, Key, decode, encode
from rdctl.pipeline.p4info import Pipeline


async def read_default(pipeline: Pipeline, client: P4Client, table: str) -> Action:
    """What a table does when no entry matches."""
    request = p4r.ReadRequest()
    encode(pipeline, Key(table, frozenset(), 0), None, request.entities.add().table_entry)
    [entity] = await client.read(request)
    return decode(pipeline, entity.table_entry)[1]


async def read_epoch(pipeline: Pipeline, client: P4Client) -> int:
    """A working primary changes it at every tick. It is 0 until a controller has run."""
    return (await read_default(pipeline, client, "rd_epoch")).param("epoch")


class Tables:
    """Entries are wanted in groups, so that an unchanged group costs one comparison."""

    def __init__(self, pipeline: Pipeline, client: P4Client) -> None:
        self._pipeline = pipeline
        self._client = client
        self._groups: dict[Hashable, Entries] = {}
        self._changes: dict[Key, Action | None] = {}
        self.installed: dict[Key, Action] = {}

    async def survey(self, names: Iterable[str]) -> None:
        """Read these tables. The next flush deletes whatever has not been wanted by then."""
        request = p4r.ReadRequest()
        for name in names:
            request.entities.add().table_entry.table_id = self._pipeline.tables[name].preamble.id
        entities = await self._client.read(request)
        self.installed = dict(decode(self._pipeline, entity.table_entry) for entity in entities)
        self._groups.clear()
        self._changes = dict.fromkeys(self.installed)

    def want(self, group: Hashable, entries: Entries) -> None:
        """Replace a group's entries."""
        old = self._groups.get(group, {})
        if entries is old or entries == old:
            return
        self._groups[group] = entries
        self._changes.update(dict.fromkeys(old))
        self._changes.update(entries)

    async def flush(self) -> int:
        """Write the changes in one call, and say how many there were."""
        deletes: list[p4r.Update] = []
        others: list[p4r.Update] = []
        for key, action in self._changes.items():
            if action == self.installed.get(key):
                continue
            if action is None:
                update = p4r.Update(type=p4r.Update.DELETE)
                deletes.append(update)
                del self.installed[key]
            else:
                exists = key in self.installed or key.is_default
                update = p4r.Update(type=p4r.Update.MODIFY if exists else p4r.Update.INSERT)
                others.append(update)
                self.installed[key] = action
            encode(self._pipeline, key, action, update.entity.table_entry)
        self._changes.clear()
        # Deletes go first, to make room in a full table.
        if updates := deletes + others:
            await self._client.write(updates)
        return len(updates)
