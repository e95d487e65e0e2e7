"""The module map, the modules' contracts and the image decision. Each new version replaces the last."""

import graphlib
import re
from collections.abc import Sequence
from typing import ClassVar, Literal

from attrs import asdict, astuple, field

from brabo_core.errors import Refusal
from brabo_core.events import Event, Stamp
from brabo_core.planning.ids import checked_text, listed
from brabo_core.ports.broker import Network, Resources
from brabo_core.text import shorten
from brabo_core.turn.prose import Prose
from brabo_core.values import define, frozen

MAX_MODULES = 40
MAX_EXPOSED = 40
MAX_SIGNATURE_CHARACTERS = 300
MIN_RATIONALE_CHARACTERS = 10
# It becomes part of an agent's name and of a folder's.
_MODULE_NAME = re.compile(r"(?!lead$)[a-z][a-z0-9_-]{0,39}")
_PINNED_IMAGE = re.compile(r"[a-z0-9][\w./:-]*(:(?!latest$)\w[\w.-]*|@sha256:[0-9a-f]{64})", re.ASCII)
_LEAST, _MOST = Resources(0.1, 64, 16), Resources(8, 16_384, 4096)
_DOWNLOADS = re.compile(
    r"(?i)(?<![\w-])(?:node(?:\.?js)?|npm|pnpm|yarn|typescript|python3?|pip|elixir|mix|go|golang|rust|cargo|ruby|java"
    r"|kotlin|maven|gradle|php|composer|dotnet|(?:asp)?\.net)(?![\w-])"
)
_NO_DEPENDENCIES = re.compile(
    r"(?i)\b(?:(?:no|zero|without)[ -](?:external |third-party )?dependenc(?:ies|y)|dependency-free"
    r"|(?:standard library|stdlib) only|(?:sem|nenhuma) depend[eê]ncias?)\b"
    # "Python standard library: sqlite3", and not "the standard library and Flask".
    r"|^[\w. +]{0,24}?[ ,(]+(?<!and )(?<!with )(?:standard library|stdlib|biblioteca padr[aã]o)\s*(?:[:)]|\.?$)"
)


@frozen
class Module:
    """A part of the code with one developer.

    Attributes:
        responsibility: What it does, and the paths that it owns.
        exists: Its code is in the repository already.
    """

    name: str
    responsibility: Prose
    stack: Prose
    depends_on: tuple[str, ...] = ()
    exists: bool = False


@frozen
class Exposed:
    kind: Literal["function", "route", "event", "data"]
    signature: str
    description: Prose


@frozen
class Contract:
    module: str
    exposes: tuple[Exposed, ...]


@frozen
class ModuleMap(Event):
    type: ClassVar = "artifact.module_map"
    version: int
    modules: tuple[Module, ...]


@frozen
class Contracts(Event):
    type: ClassVar = "artifact.module_contracts"
    version: int
    contracts: tuple[Contract, ...]


@frozen
class ProjectImage(Event):
    type: ClassVar = "artifact.project_image"
    version: int
    image: str
    network: Network
    rationale: str
    resources: Resources = field(factory=Resources)


@define
class Architecture:
    modules: dict[str, Module] = field(factory=dict)
    map_version: int = 0
    contracts: dict[str, Contract] = field(factory=dict)
    contracts_version: int = 0
    image: ProjectImage | None = None

    def apply(self, event: Event, stamp: Stamp) -> None:
        match event:
            case ModuleMap():
                self.modules, self.map_version = {module.name: module for module in event.modules}, event.version
                self.contracts = {name: each for name, each in self.contracts.items() if name in self.modules}
            case Contracts():
                self.contracts, self.contracts_version = {each.module: each for each in event.contracts}, event.version
            case ProjectImage():
                self.image = event

    def module(self, name: str) -> Module:
        if name not in self.modules:
            known = listed(list(self.modules), limit=MAX_MODULES) or "none yet"
            raise Refusal("unknown_module", f"The module map has no {shorten(name, 40)!r}. Modules: {known}.")
        return self.modules[name]

    def create_map(self, modules: Sequence[Module]) -> ModuleMap:
        names = [module.name for module in modules]
        if not 0 < len(names) <= MAX_MODULES or len(set(names)) < len(names):
            raise Refusal("invalid_module_map", f"A map takes 1 to {MAX_MODULES} modules, each named once.")
        for module in modules:
            if not _MODULE_NAME.fullmatch(module.name):
                rule = "up to 40 lower-case letters, digits, - or _, and not 'lead'"
                raise Refusal("invalid_module_map", f"{shorten(module.name, 50)!r} cannot name a module: {rule}.")
            if unknown := [name for name in module.depends_on if name not in names]:
                message = f"{module.name} depends on {listed(unknown)}, which the map lacks. List only its modules."
                raise Refusal("invalid_module_map", message)
        try:
            graphlib.TopologicalSorter({module.name: module.depends_on for module in modules}).prepare()
        except graphlib.CycleError as error:
            cycle = " → ".join(reversed(error.args[1]))
            raise Refusal("module_cycle", f"The modules form a cycle ({cycle}). Break it.") from None
        return ModuleMap(self.map_version + 1, tuple(modules))

    def declare_contracts(self, contracts: Sequence[Contract]) -> Contracts:
        names = [self.module(contract.module).name for contract in contracts]
        if not names or len(set(names)) < len(names):
            raise Refusal("invalid_contracts", "Send at least one contract, and each module once.")
        for contract in contracts:
            if not 0 < len(contract.exposes) <= MAX_EXPOSED:
                raise Refusal("invalid_contracts", f"{contract.module} must expose 1 to {MAX_EXPOSED} items.")
            for item in contract.exposes:
                checked_text(item.signature, "signature", MAX_SIGNATURE_CHARACTERS)
        return Contracts(self.contracts_version + 1, tuple(contracts))

    def choose_image(
        self, image: str, network: Network, rationale: str, resources: Resources | None = None
    ) -> ProjectImage:
        """The network is never switched by itself: granting it is the person's."""
        check_image(image)
        resources = resources or (self.image.resources if self.image else Resources())
        if not all(
            least <= got <= most for least, got, most in zip(*map(astuple, (_LEAST, resources, _MOST)), strict=True)
        ):
            limits = ", ".join(f"{name} {getattr(_LEAST, name)} to {most}" for name, most in asdict(_MOST).items())
            raise Refusal("invalid_resources", f"The resources must be within: {limits}.")
        for module in self.modules.values() if network is Network.NONE else ():
            if (term := _DOWNLOADS.search(module.stack)) and not _NO_DEPENDENCIES.search(module.stack):
                why = f"{module.name} ({shorten(module.stack, 80)}) uses {term[0]}, which downloads its dependencies"
                how = 'Choose egress; or, if it has none, say "no dependencies" in its stack in the module map.'
                raise Refusal("network_needed", f"Nothing was recorded: the network is none, and {why}. {how}")
        if len(rationale.strip()) < MIN_RATIONALE_CHARACTERS:
            raise Refusal("invalid_image", f"Give a rationale of at least {MIN_RATIONALE_CHARACTERS} characters.")
        version = (self.image.version if self.image else 0) + 1
        return ProjectImage(version, image, network, rationale.strip(), resources)


def check_image(image: str) -> None:
    if not _PINNED_IMAGE.fullmatch(image):
        raise Refusal("invalid_image", "Name the image with a tag or digest, such as python:3.12-slim; not latest.")


ARCHITECTURE_EVENTS = (ModuleMap, Contracts, ProjectImage)
