"""Writes Graphviz's DOT, for pictures."""

from cmlang.formats.map_file import MapFile
from cmlang.text import exact, printable


def _text(text: str) -> str:
    """In a label, a backslash starts an escape and an ampersand an entity."""
    return '"' + printable(text).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"'


def write_dot(map: MapFile) -> bytes:
    lines = ["rankdir=LR", "node [shape=box, style=rounded]"]
    if map.title:
        lines.append(f"label={_text(map.title)}")
    lines += [
        f"{_text(name)} [label={_text(options.get('label', name))}]" for name, _, options in map.concepts
    ]
    for layer in map.layers:
        members = "; ".join(_text(name) for name, _, options in map.concepts if options.get("layer") == layer)
        lines.append(f"{{rank=same; {members}}}")
    for (source, target, weight, delay, _, _), nominal in zip(
        map.links.rows(), map.links.nominal, strict=True
    ):
        label = (
            weight if isinstance(weight, str) else exact(round(weight, 4) or weight)
        ) + f" after {delay}" * bool(delay)
        look = 'color="#2166ac"' if nominal > 0 else 'color="#b2182b", style=dashed'
        lines.append(f"{_text(source)} -> {_text(target)} [label={_text(label)}, {look}]")
    return ("digraph {\n" + "".join(f"  {line}\n" for line in lines) + "}\n").encode()
