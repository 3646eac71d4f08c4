"""Ingress and egress: graphs of tables and conditions, as labels and jumps."""

import graphlib
from collections.abc import Mapping

from rdswitch.compiler.actions import Action
from rdswitch.compiler.expressions import Scope
from rdswitch.compiler.layout import Layout
from rdswitch.compiler.reading import Json, find, index_by, located, named, unsupported
from rdswitch.compiler.tables import Table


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
        name, following = node["name"], node["next_tables"]
        if not table.keys and table.default_is_const and not table.entries:
            # p4c wraps each run of plain statements in such a table, so it must cost nothing.
            words = ", ".join(f"{word}U" for word in table.result(table.default, hit=False))
            lines = [f"const u64 r[] = {{{words}}};"]
        else:
            lines = [
                f"const u64 key[] = {{{', '.join(table.key_code()) or '0'}}};",
                f"const u64* r = x.lookup({table.number}, key);",
            ]
        by_hit = "__HIT__" in following or "__MISS__" in following
        lines.append("switch (r[1]) {")
        for index, action in enumerate(table.actions):
            then = "break;" if by_hit else self._go(name, following[action.name])
            lines.append(f"case {index}: {action.function}(s, x, frame, r + 2); {then}")
        lines.append("}")
        if not by_hit:
            return [*lines, self._go(name, node.get("base_default_next"))]
        hit, miss = (self._go(name, following.get(key)) for key in ("__HIT__", "__MISS__"))
        return [*lines, f"if (r[0]) {hit}", miss]
