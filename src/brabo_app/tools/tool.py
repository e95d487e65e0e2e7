"""A function that a model may call."""

import functools
import inspect
import math
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Annotated, Any, Generic, TypeVar, get_args, get_origin

import anyio
from attrs import field, frozen

from brabo_app.tools.hints import REQUIRED, Member, is_from_pydantic, is_union, resolve, unwrapped
from brabo_app.tools.schema import object_schema, read_docstring
from brabo_app.tools.values import Builder, build, builder_of
from brabo_core.events import Event
from brabo_core.ports.llm import ToolSpec
from brabo_core.turn.arguments import ArgumentError, coerce_arguments
from brabo_core.turn.events import Outcome
from brabo_core.turn.sources import Source

T = TypeVar("T", covariant=True)
_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_SUBSCRIPTED_CONTEXT = re.compile(r"(?<=\bContext)\[.*\]")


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
    sources: tuple[Source, ...] = ()


def _as_sources(sources: Iterable[Source | str]) -> tuple[Source, ...]:
    return tuple(each if isinstance(each, Source) else Source(each, each) for each in sources)


@frozen
class Sourced:
    """A tool's result with what it read, which the model may then cite. A plain string is a source's name and place."""

    value: object
    sources: tuple[Source, ...] = field(converter=_as_sources)


@frozen
class _Signature:
    contexts: tuple[str, ...]
    builders: Mapping[str, Builder]
    defaults: Mapping[str, Callable[..., Any]]
    """For parameters whose default is a pydantic `Field`, which is not itself the value."""
    fixed: frozenset[str]
    """Set by a `functools.partial`, so never by the model."""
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
        self._check_definition()
        contexts, builders, defaults = [], {}, {}
        for parameter in _parameters_of(self.function):
            with suppress(TypeError):  # under a raw schema, a hint that cannot be read leaves its JSON as it is
                if _is_context(member := _member(parameter, self.function)):
                    contexts.append(member.name)
                    continue
                builders[member.name] = builder_of(member.hint)
                if member.default is None and parameter.default is not None:
                    defaults[member.name] = functools.partial(parameter.default.get_default, call_default_factory=True)
        is_async = inspect.iscoroutinefunction(self.function)
        return _Signature(tuple(contexts), builders, defaults, _fixed_by(self.function), is_async)

    def _check_definition(self) -> None:
        if not _NAME.fullmatch(self.name):
            raise ValueError(f"A tool's name takes 1 to 64 letters, digits, _ or -, not {self.name!r}; pass name=.")
        if not isinstance(self.parameters, Mapping) or not callable(self.function):
            raise TypeError(f"Tool {self.name} takes a JSON Schema as a dict, then a function.")
        if inspect.isgeneratorfunction(self.function) or inspect.isasyncgenfunction(self.function):
            raise TypeError(f"Tool {self.name} is a generator; return its result instead.")
        if inspect.iscoroutinefunction(self.needs_approval):
            raise TypeError(f"needs_approval of tool {self.name} cannot be async.")
        if self.timeout is not None and not self.timeout > 0:
            raise ValueError(f"The timeout of tool {self.name} must be more than 0, not {self.timeout!r}.")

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
        if not callable(function):
            raise TypeError(f"A tool is a function or a Tool, not {function!r}.")
        named = unwrapped(function)
        name = name or getattr(named, "__name__", type(named).__name__)
        summary, described = read_docstring(_docstring_of(named))
        try:
            schema = object_schema(_members_of(function), described)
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
        signature = self._signature
        bound = {name: default() for name, default in signature.defaults.items()}
        for name, value in arguments.items():
            if name in signature.fixed:
                raise ArgumentError(name, f"Field `{name}` does not exist.")
            bound[name] = build(value, builder, name) if (builder := signature.builders.get(name)) else value
        for name in signature.contexts:
            bound[name] = context
        return bound

    async def invoke(self, bound: Mapping[str, Any]) -> Any:
        if self._signature.is_async:
            return await self.function(**bound)
        # A limiter of its own: slow tools must not use up the threads that the host and other runs share.
        result = await anyio.to_thread.run_sync(
            self._call, bound, abandon_on_cancel=True, limiter=anyio.CapacityLimiter(math.inf)
        )
        return await result if inspect.isawaitable(result) else result

    def _call(self, bound: Mapping[str, Any]) -> Any:
        try:
            return self.function(**bound)
        except SystemExit as error:  # argparse, given a model's bad arguments, must not end the host
            raise RuntimeError(f"The tool exited with {error.code!r}.") from error


def _docstring_of(function: Callable[..., Any]) -> str | None:
    method = type(function).__call__
    return (method.__doc__ if inspect.isfunction(method) else None) or function.__doc__


def _fixed_by(function: Callable[..., Any]) -> frozenset[str]:
    return frozenset(function.keywords) if isinstance(function, functools.partial) else frozenset()


def _parameters_of(function: Callable[..., Any]) -> list[inspect.Parameter]:
    """Those that a keyword argument can set."""
    parameters = []
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is parameter.POSITIONAL_ONLY and parameter.default is REQUIRED:
            raise TypeError(f"{name}: a tool gets keyword arguments, and this one is positional-only")
        by_keyword = parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
        if by_keyword and name not in _fixed_by(function):
            parameters.append(parameter)
    return parameters


def _members_of(function: Callable[..., Any]) -> list[Member]:
    """What the model is asked for."""
    declared = inspect.signature(function).parameters.values()
    if declared and all(each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD) for each in declared):
        raise TypeError(f"{next(iter(declared))}: it names none; decorate with functools.wraps, or give Tool a schema")
    members = [_member(parameter, function) for parameter in _parameters_of(function)]
    return [member for member in members if not _is_context(member)]


def _member(parameter: inspect.Parameter, function: Callable[..., Any]) -> Member:
    annotation, default = parameter.annotation, parameter.default
    if isinstance(annotation, str):  # what a `Context[...]` holds may be imported for the type checker only
        annotation = _SUBSCRIPTED_CONTEXT.sub("", annotation)
    try:
        hint = resolve(annotation, function)
    except TypeError as error:
        raise TypeError(f"{parameter.name}: {error}") from None
    if is_from_pydantic(default) and hasattr(default, "is_required"):
        return Member(parameter.name, Annotated[hint, default], REQUIRED if default.is_required() else None)
    return Member(parameter.name, hint, default)


def _is_context(member: Member) -> bool:
    hints = get_args(member.hint) if is_union(member.hint) else (member.hint,)
    return any((get_origin(hint) or hint) is Context for hint in hints)
