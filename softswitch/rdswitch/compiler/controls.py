"""Ingress and egress: graphs of tables and conditions, as labels and jumps."""

import graphlib
from collections.abc import Mapping

from rdswitch.compiler.actions import Action
from rdswitch.compiler.expressions import Scope
from rdswitch.compiler.layout import Layout
from rdswitch.compiler.reading import Json, find, index_by, located, named, unsupported
from rdswitch.compiler.tables import Call, Table

# A longer chain of tests is slower than the core's search, and slow to compile.
_MAX_INLINE_ENTRIES = 32


class Control:
    """Becomes a function. Its tables are appended to `tables`, whose positions number them."""

    def __init__(
        self, item: Json, layout: Layout, actions: Mapping[Json, Action], tables: list[Table]
    ) -> None:
        if item.get("action_calls"):
            raise unsupported("action_calls")
        nodes = index_by([*item["tables"], *item["conditionals"]], "name", "table or condition")
        self._labels = {name: f"node{index}" for index, name in enumerate(nodes)}
        self._successors: dict[Json, list[Json]] = {}
        self._lines = [self._go(None, item["init_table"])]
        for node in item["tables"]:
            with located(named("table", node)):
                tables.append(Table(node, len(tables), layout, actions))
                self._add(node, self._apply(node, tables[-1]))
        for node in item["conditionals"]:
            with located(named("condition", node)):
                condition = Scope(layout).condition(node["expression"])
                yes, no = (self._go(node["name"], node[key]) for key in ("true_next", "false_next"))
                self._add(node, [f"if ({condition}) {yes}", no])
        try:
            graphlib.TopologicalSorter(self._successors).prepare()
        except graphlib.CycleError:
            raise unsupported("loops in a control") from None

    def source(self, function: str) -> str:
        head = f"void {function}(State& __restrict s, Externs& x, const Frame& frame) {{"
        return "\n".join([head, *self._lines, "}"])

    def _add(self, node: Json, lines: list[str]) -> None:
        self._lines += [f"{self._labels[node['name']]}: {{", "if (s.exited) return;", *lines, "}"]

    def _go(self, origin: Json, to: Json) -> str:
        if to is None:
            return "return;"
        self._successors.setdefault(origin, []).append(to)
        return f"goto {find(self._labels, to, 'table or condition')};"

    def _apply(self, node: Json, table: Table) -> list[str]:
        lines = [f"const u64 key[] = {{{', '.join(table.key_code()) or '0'}}};"]
        # p4c wraps each run of plain statements in a table with no key, which must cost nothing.
        # Programs for Tofino also write their logic as constant entries.
        fixed = table.is_const or not table.keys
        if fixed and table.default_is_const and len(table.entries) <= _MAX_INLINE_ENTRIES:
            for condition, call in table.conditions():
                lines.append(f"if ({condition}) {{ {self._run(node, table, call, hit=True)} }}")
            return [*lines, self._run(node, table, table.default, hit=False)]
        lines += [f"const u64* r = x.lookup({table.number}, key);", "switch (r[1]) {"]
        for index, action in enumerate(table.actions):
            then = self._next(node, action, "r[0]")
            lines.append(f"case {index}: {action.function}(s, x, frame, r + 2); {then}")
        return [*lines, "}", self._next(node, None, "r[0]")]

    def _run(self, node: Json, table: Table, call: Call | None, *, hit: bool) -> str:
        """A call that is known when the program is compiled."""
        action = table.actions[call.action] if call else None
        then = self._next(node, action, str(int(hit)))
        if action is None:
            return then
        words = ", ".join(f"{word}U" for word in table.result(call, hit=hit))
        return f"const u64 r[] = {{{words}}}; {action.function}(s, x, frame, r + 2); {then}"

    def _next(self, node: Json, action: Action | None, hit: str) -> str:
        """The jump that follows a table's action, or its having none."""
        name, following = node["name"], node["next_tables"]
        if "__HIT__" in following or "__MISS__" in following:
            yes, no = (self._go(name, following.get(key)) for key in ("__HIT__", "__MISS__"))
            return f"if ({hit}) {yes} {no}"
        return self._go(name, following[action.name] if action else node.get("base_default_next"))
