"""Between Python's values and the contract's flattened `object`."""

import math
import re
from typing import Any

from wit_world.imports import types
from wit_world.imports.types import NodeKind

from . import Located, Map, Object, Text

_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(["", "~", "null", "Null", "NULL"], None),
    **dict.fromkeys(["y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE"], True),
    **dict.fromkeys(["n", "N", "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE"], False),
}
_INTEGERS = [
    (re.compile(r"[-+]?0[xX][0-9a-fA-F]+"), 16),
    (re.compile(r"[-+]?0[oO]?[0-7]+"), 8),
    (re.compile(r"[-+]?0[bB][01]+"), 2),
    (re.compile(r"[-+]?[0-9]+"), 10),
]
_FLOAT = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")


def _resolve(text: str) -> str | float | None:
    """What text without quotes means to Kubernetes, which reads YAML 1.1."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789" or text.startswith("._"):
        return text
    bare = text.replace("_", "")
    for pattern, base in _INTEGERS:
        if pattern.fullmatch(bare):
            return int(bare, base)
    return float(bare) if _FLOAT.fullmatch(bare) and math.isfinite(float(bare)) else text


def unpack(packed: types.Object) -> Object:
    nodes, text, start = iter(packed.nodes), packed.text.encode(), 0

    def take(node: types.Node) -> str:
        nonlocal start
        start += node.size
        return text[start - node.size : start].decode()

    def read() -> Any:
        node = next(nodes)
        value: Map | Text
        if node.kind == NodeKind.LIST:
            return [read() for _ in range(node.size)]
        if node.kind == NodeKind.MAP:
            value = Map((take(next(nodes)), read()) for _ in range(node.size))
        else:
            value = Text(take(node))
            value.is_plain = node.kind == NodeKind.PLAIN
            if value.is_plain and not isinstance(resolved := _resolve(value), str):
                return resolved
        value.file, value.line = packed.files[node.file - 1] if node.file else None, node.line
        return value

    root: Object = read()
    return root


def pack(root: Object) -> types.Object:
    nodes: list[types.Node] = []
    texts: list[str] = []
    files: dict[str, int] = {}

    def add(kind: NodeKind, content: str | int, at: Located) -> None:
        if isinstance(content, str):
            texts.append(content)
            content = len(content.encode())
        nodes.append(types.Node(kind, content, files.setdefault(at.file, len(files) + 1) if at.file else 0, at.line))

    def write(value: object, parent: Located) -> None:
        at = value if isinstance(value, Located) else parent
        if isinstance(value, dict):
            add(NodeKind.MAP, len(value), at)
            for key, item in value.items():
                add(NodeKind.QUOTED, str(key), item if isinstance(item, Located) else at)
                write(item, at)
        elif isinstance(value, list | tuple):
            add(NodeKind.LIST, len(value), at)
            for item in value:
                write(item, at)
        elif isinstance(value, str):
            add(NodeKind.PLAIN if isinstance(value, Text) and value.is_plain else NodeKind.QUOTED, value, at)
        elif value is None:
            add(NodeKind.PLAIN, "null", at)
        elif isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
            add(NodeKind.PLAIN, str(value).lower(), at)
        else:
            raise TypeError(f"a manifest cannot hold {value!r}")

    write(root, Located())
    return types.Object(nodes, "".join(texts), list(files))
