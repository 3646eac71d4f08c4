"""Keeps a switch's tables equal to what is wanted, writing only the differences."""

from collections import Counter
from collections.abc import Hashable, Iterable

from finsy.proto import p4r

from rdctl.pipeline.client import P4Client
from rdctl.pipeline.entries import Action, Entries, Key, decode, encode, update
from rdctl.pipeline.p4info import Pipeline


async def read_entries(
    pipeline: Pipeline, client: P4Client, tables: Iterable[str]
) -> dict[Key, Action]:
    """All that these tables hold, in one call."""
    request = p4r.ReadRequest()
    for name in tables:
        request.entities.add().table_entry.table_id = pipeline.tables[name].preamble.id
    return dict(decode(pipeline, entity.table_entry) for entity in await client.read(request))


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
        self.installed = await read_entries(self._pipeline, self._client, names)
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
        updates = []
        for key, action in self._ordered_changes():
            if action is None:
                kind = p4r.Update.DELETE
                del self.installed[key]
            else:
                exists = key in self.installed or key.is_default
                kind = p4r.Update.MODIFY if exists else p4r.Update.INSERT
                self.installed[key] = action
            updates.append(update(self._pipeline, kind, key, action))
        self._changes.clear()
        if updates:
            await self._client.write(updates)
        return len(updates)

    def _ordered_changes(self) -> list[tuple[Key, Action | None]]:
        """A switch applies them one by one. In a table with priorities, new entries go in from the
        highest down and old ones then go out from the lowest up, so that a frame always gets the
        old result or the new. Other deletes go first, as do those in a table that needs the room.
        """
        changes = [item for item in self._changes.items() if item[1] != self.installed.get(item[0])]
        roomy = {key.table for key, action in changes if action is None and key.priority}
        if roomy:
            peak = Counter(key.table for key in self.installed.keys() | dict(changes).keys())
            roomy = {name for name in roomy if peak[name] <= self._pipeline.tables[name].size}

        first = {key.table: at for at, (key, _) in reversed([*enumerate(changes)])}

        def turn(change: tuple[Key, Action | None]) -> tuple[int, int, int]:
            key, action = change
            if action is not None:
                return 1, first[key.table], -key.priority
            return 2 if key.table in roomy else 0, first[key.table], key.priority

        return sorted(changes, key=turn)
