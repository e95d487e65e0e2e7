"""The C4 diagram. Its container level is derived from the module map, so the two cannot disagree."""

from collections.abc import Sequence
from typing import ClassVar, Literal

from brabo_core.errors import Refusal
from brabo_core.events import Event
from brabo_core.planning.architecture import Architecture, Module
from brabo_core.planning.ids import checked_title, counted
from brabo_core.text import shorten
from brabo_core.turn.prose import Prose
from brabo_core.values import frozen


@frozen
class Outsider:
    """Someone or something that uses the system, or that it uses.

    Attributes:
        module: The module that it deals with.
    """

    kind: Literal["person", "system"]
    name: Prose
    relation: Prose
    module: str


@frozen
class C4Context(Event):
    type: ClassVar = "artifact.c4_diagram"
    system: str
    outsiders: tuple[Outsider, ...] = ()


def draw_c4(architecture: Architecture, system: str, outsiders: Sequence[Outsider]) -> C4Context:
    if not architecture.modules:
        raise Refusal("no_module_map", "The containers come from the module map; record that first.")
    for outsider in counted(outsiders, "outsiders"):
        architecture.module(outsider.module)
    return C4Context(checked_title(system), tuple(outsiders))


def mermaid(context: C4Context, modules: Sequence[Module]) -> str:
    ids = {module.name: f"m{number}" for number, module in enumerate(modules)}
    lines = ["C4Container", f"  System_Boundary(system, {_quoted(context.system)}) {{"]
    for module in modules:
        labels = ", ".join(map(_quoted, (module.name, module.stack, module.responsibility)))
        lines.append(f"    Container({ids[module.name]}, {labels})")
    lines.append("  }")
    lines += [f'  Rel({ids[each.name]}, {ids[name]}, "uses")' for each in modules for name in each.depends_on]
    for number, outsider in enumerate(context.outsiders):
        lines.append(
            f"  {'Person' if outsider.kind == 'person' else 'System_Ext'}(o{number}, {_quoted(outsider.name)})"
        )
        if module_id := ids.get(outsider.module):
            ends = f"o{number}, {module_id}" if outsider.kind == "person" else f"{module_id}, o{number}"
            lines.append(f"  Rel({ends}, {_quoted(outsider.relation)})")
    return "\n".join(lines)


def _quoted(text: str) -> str:
    """A model's text stays a label: it cannot close its string or the code fence, or start a directive."""
    return '"' + shorten(" ".join(text.split()), 120).translate(str.maketrans('"`<>%', "''()_")) + '"'
