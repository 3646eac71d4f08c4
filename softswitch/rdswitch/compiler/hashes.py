"""Hashes and checksums over lists of fields."""

from rdcommon.errors import quoted
from rdswitch.compiler import values
from rdswitch.compiler.expressions import Scope
from rdswitch.compiler.layout import Field, Header, Layout
from rdswitch.compiler.reading import (
    Json,
    bit_width,
    find,
    hexadecimal,
    index_by,
    located,
    named,
    unsupported,
)
from rdswitch.compiler.values import Value

_ALGORITHMS = {
    "crc16": "Crc16",
    "crc32": "Crc32",
    "csum16": "Csum16",
    "xor16": "Xor16",
    "identity": "Identity",
}


def pack(field: Field) -> str:
    """Feed a field to the Packer named `out`."""
    return f"out.put<{field.width}>({field.code});"


def pack_header(header: Header) -> str:
    return " ".join(map(pack, header.fields.values()))


class Hashes:
    """One C++ function for each of the program's calculations."""

    def __init__(self, document: Json, layout: Layout) -> None:
        self._layout = layout
        self._checksums = document["checksums"]
        self._calls: dict[str, Value] = {}
        self.functions: list[str] = []
        for name, item in index_by(document["calculations"], "name", "calculation").items():
            function = f"hash{len(self._calls)}"
            with located(named("calculation", item)):
                self.functions.append(self._function(function, item))
            self._calls[name] = values.unsigned(f"{function}(s, frame)", 64)

    def call(self, name: Json) -> Value:
        return find(self._calls, name, "calculation")

    def checksums(self) -> tuple[str, str]:
        """The statements that verify after parsing, and those that update before deparsing."""
        verify, update = [], []
        failed = self._layout.standard("checksum_error").write(values.constant(1))
        for item in self._checksums:
            with located(named("checksum", item)):
                if item["type"] != "generic":
                    raise unsupported(f"checksums of type {quoted(item['type'])}")
                target = self._layout.field(item["target"])
                result = self.call(item["calculation"])
                condition = item.get("if_cond")
                wanted = Scope(self._layout).condition(condition) if condition else "true"
                if item.get("verify", True):
                    present = self._layout.owner(item["target"]).present
                    wrong = f"{result.code} != {target.code}"
                    verify.append(f"if ({present} && {wanted} && {wrong}) {failed}")
                if item.get("update", True):
                    update.append(f"if ({wanted}) {target.write(result)}")
        return "\n".join(verify), "\n".join(update)

    def _function(self, name: str, item: Json) -> str:
        if item["algo"] not in _ALGORITHMS:
            raise unsupported(f"the hash algorithm {quoted(item['algo'])}")
        lines = [
            f"u64 {name}(const State& s, const Frame& frame) {{",
            f"Packer<{_ALGORITHMS[item['algo']]}> out{{}};",
        ]
        payload = ""
        for part in item["input"]:
            if part["type"] == "payload":
                payload = "frame.data + s.parsed, s.received - s.parsed"
            else:
                lines.append(self._input(part))
        return "\n".join([*lines, f"return out.finish({payload});", "}"])

    def _input(self, part: Json) -> str:
        """As in BMv2, an invalid header's fields are left out, not taken as zero."""
        match part["type"]:
            case "field":
                field = self._layout.field(part["value"])
                return f"if ({self._layout.owner(part['value']).present}) {pack(field)}"
            case "header":
                header = self._layout.header(part["value"])
                return f"if ({header.present}) {{ {pack_header(header)} }}"
            case "hexstr":
                width = bit_width(part["bitwidth"])
                number = hexadecimal(part["value"]) & values.ones(width)
                return pack(Field(values.constant(number).code, width))
            case other:
                raise unsupported(f"hash inputs of type {quoted(other)}")
