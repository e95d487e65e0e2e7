"""A function that a model may call."""

import functools
import inspect
import math
import re
from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar, get_origin, get_type_hints

import anyio
from attrs import field, frozen

from brabo_app.tools.schema import REQUIRED, Member, object_schema, read_docstring
from brabo_app.tools.values import build, needs_building
from brabo_core.events import Event
from brabo_core.ports.llm import ToolSpec
from brabo_core.turn.arguments import coerce_arguments
from brabo_core.turn.events import Outcome

T = TypeVar("T", covariant=True)
_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


@frozen
class Context(Generic[T]):
    """A parameter of this type is filled by Brabo and hidden from the model."""

    value: T
    """What the caller passed as `context`."""
    session: str
    call_id: str


@frozen
class ToolOutput:
    """A result that is more than its text."""

    text: str
    outcome: Outcome = Outcome.DONE
    events: tuple[Event, ...] = ()
    """Written together with the result."""
    records: str = ""
    """Replaces `Tool.records` for this call."""


@frozen
class _Signature:
    context: str
    to_build: Mapping[str, Any]
    is_async: bool


@frozen(eq=False)
class Tool:
    """A tool from a raw JSON Schema. `Tool.of` derives one from a function's hints and docstring."""

    name: str
    description: str
    parameters: Mapping[str, Any]
    function: Callable[..., Any]
    read_only: bool = field(default=False, kw_only=True)
    """It has no effect, so neighbouring calls in one reply run concurrently."""
    needs_approval: bool | Callable[[Mapping[str, Any]], bool] = field(default=False, kw_only=True)
    """Always, or when a function of the call's arguments says so."""
    timeout: float | None = field(default=None, kw_only=True)
    """Seconds, in place of the agent's `tool_timeout`."""
    records: str = field(default="", kw_only=True)
    """The kind of thing that it writes. The turn then closes with a count of them."""
    _signature: _Signature = field(init=False, repr=False)

    @_signature.default
    def _read_signature(self) -> _Signature:
        if not _NAME.fullmatch(self.name):
            raise ValueError(f"A tool's name takes 1 to 64 letters, digits, _ or -, not {self.name!r}.")
        members = _members_of(self.function)
        context = next((member.name for member in members if _is_context(member)), "")
        to_build = {name: hint for name, hint, _ in members if name != context and needs_building(hint)}
        return _Signature(context, to_build, inspect.iscoroutinefunction(self.function))

    @classmethod
    def of(
        cls,
        function: Callable[..., Any],
        *,
        name: str | None = None,
        description: str | None = None,
        read_only: bool = False,
        needs_approval: bool | Callable[[Mapping[str, Any]], bool] = False,
        timeout: float | None = None,
        records: str = "",
    ) -> "Tool":
        named = _unwrapped(function)
        name = name or getattr(named, "__name__", type(named).__name__)
        summary, described = read_docstring(named.__doc__)
        try:
            schema = object_schema([each for each in _members_of(function) if not _is_context(each)], described)
        except TypeError as error:
            raise TypeError(f"Tool {name}, parameter {error}.") from None
        return cls(
            name,
            description or summary,
            schema,
            function,
            read_only=read_only,
            needs_approval=needs_approval,
            timeout=timeout,
            records=records,
        )

    @property
    def spec(self) -> ToolSpec:
        return ToolSpec(self.name, self.description, self.parameters)

    def check(self, raw: str) -> dict[str, Any]:
        return coerce_arguments(raw, self.parameters)

    def bind(self, arguments: Mapping[str, Any], context: Context[Any]) -> dict[str, Any]:
        """Checked arguments as the function's keyword arguments."""
        signature, bound = self._signature, dict(arguments)
        for name, hint in signature.to_build.items():
            if name in bound:
                bound[name] = build(bound[name], hint, name)
        if signature.context:
            bound[signature.context] = context
        return bound

    async def invoke(self, bound: Mapping[str, Any]) -> Any:
        if self._signature.is_async:
            return await self.function(**bound)
        # A limiter of its own: slow tools must not use up the threads that the host and other runs share.
        result = await anyio.to_thread.run_sync(
            functools.partial(self.function, **bound),
            abandon_on_cancel=True,
            limiter=anyio.CapacityLimiter(math.inf),
        )
        return await result if inspect.isawaitable(result) else result


def _unwrapped(function: Callable[..., Any]) -> Callable[..., Any]:
    while isinstance(function, functools.partial):
        function = function.func
    return function


def _members_of(function: Callable[..., Any]) -> list[Member]:
    """Its keyword parameters, apart from those that a `functools.partial` has fixed."""
    target = _unwrapped(function)
    try:
        hints = get_type_hints(target if inspect.isroutine(target) else type(target).__call__, include_extras=True)
    except NameError as error:
        raise TypeError(f"the type hints of {target!r} cannot be resolved: {error}") from None
    members = []
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is parameter.POSITIONAL_ONLY and parameter.default is REQUIRED:
            raise TypeError(f"{name}: a tool gets keyword arguments, and this one is positional-only")
        by_keyword = parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
        if by_keyword and name not in getattr(function, "keywords", ()):
            members.append(Member(name, hints.get(name, Any), parameter.default))
    return members


def _is_context(member: Member) -> bool:
    return (get_origin(member.hint) or member.hint) is Context
