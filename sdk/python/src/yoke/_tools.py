"""Functions as tools."""

import functools
import inspect
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Literal, ParamSpec, TypedDict, TypeVar, Unpack, overload

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from ._errors import ToolError, error_for
from ._frames import Json
from ._schemas import adapter_for_parameters, describe, schema_of, validate

P = ParamSpec("P")
R = TypeVar("R")

Effect = Literal["read", "reversible", "irreversible"]


@dataclass(frozen=True, kw_only=True)
class Context:
    """What a tool can know of its call. Declare a parameter of this type; no model sees it."""

    call_id: str
    """The same each time this call is made, and different for every other: an idempotency key."""
    vars: Mapping[str, str]
    """The conversation's values, which the model cannot set."""
    transcript: Path
    cancelled: threading.Event
    """Set once nobody waits for the result, after a timeout or a cancellation."""


class ToolOptions(TypedDict, total=False):
    name: str
    """By default the function's."""
    description: str
    """By default the docstring."""
    effect: Effect
    """By default `irreversible`, which asks for approval unless a `cost` is within the limit."""
    trusted: bool
    """For `guard_flow`, its results count as the user's words."""
    cost: float | str
    """What a call spends: a number, or CEL over `args` and `vars`."""
    timeout: float
    """In seconds; by default the setting `tool_timeout`."""
    input_schema: Mapping[str, Any]
    """A JSON Schema in place of the types. The function then gets the arguments as plain JSON."""


class Tool(Generic[P, R]):
    """A function that a model can call. It can still be called as before."""

    def __init__(self, function: Callable[P, R], **options: Unpack[ToolOptions]) -> None:
        self._described = function.func if isinstance(function, functools.partial) else function
        functools.update_wrapper(self, self._described, updated=())
        if unknown := options.keys() - ToolOptions.__annotations__.keys():
            raise TypeError(f"a tool has no option {min(unknown)!r}")
        if inspect.isasyncgenfunction(function):
            raise TypeError("a tool returns its result, and cannot be an async generator")
        self.function = function
        self.name = options.get("name") or str(getattr(self._described, "__name__", ""))
        if not self.name or self.name == "<lambda>":
            raise error_for("usage", "a tool has no name", "use `yoke.tool(function, name=…)`")
        self._options = options

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.function(*args, **kwargs)

    def __reduce__(self) -> str:
        """Pickles by name, as the function that it has replaced in its module would."""
        return str(self._described.__qualname__)

    # The types are read when an agent is made, by when any that come later in a module exist.
    @functools.cached_property
    def _signature(self) -> inspect.Signature:
        return inspect.signature(self.function, eval_str=True)

    @functools.cached_property
    def _context_names(self) -> list[str]:
        parameters = self._signature.parameters.values()
        return [one.name for one in parameters if one.annotation in (Context, Context | None)]

    @functools.cached_property
    def _arguments(self) -> TypeAdapter[Json]:
        parameters = dict(self._signature.parameters)
        # What a partial has bound, such as a tenant, is not the model's to change.
        bound = self.function.keywords if isinstance(self.function, functools.partial) else {}
        for name in [*self._context_names, *bound]:
            parameters.pop(name, None)
        for name, parameter in parameters.items():
            if name == "self":
                raise TypeError("it is a method; pass `yoke.tool(instance.method)`")
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise TypeError(f"`{parameter}` cannot be passed by name; give an `input_schema`")
        return adapter_for_parameters(parameters)

    def _definition(self) -> Json:
        options = self._options
        try:
            input_schema = options.get("input_schema") or schema_of(self._arguments)
            output_schema = self._output_schema()
        except (NameError, TypeError, PydanticUserError) as cause:
            message = f"the tool `{self.name}` has no schema: {str(cause).splitlines()[0]}"
            hint = "define the type in a module, outside any function"
            raise error_for("usage", message, hint if type(cause) is NameError else None) from cause
        return {
            "name": self.name,
            "description": options.get("description") or inspect.getdoc(self._described) or "",
            "inputSchema": input_schema,
            "outputSchema": output_schema,
            "effect": options.get("effect", "irreversible"),
            "cost": options.get("cost"),
            "trusted": options.get("trusted"),
            "timeout": options.get("timeout"),
        }

    def _output_schema(self) -> Json | None:
        """The type of the result, for scripts. Without one they see it as unknown."""
        returned = self._signature.return_annotation
        if returned is not self._signature.empty:
            with suppress(PydanticUserError):
                return schema_of(TypeAdapter(returned), "serialization")
        return None

    def _invoke(self, arguments: Json, context: Context) -> object:
        if "input_schema" not in self._options:
            try:
                arguments = validate(self._arguments, arguments)
            except ValidationError as error:
                raise ToolError(f"Invalid arguments for {self.name}: {describe(error)}") from None
        function: Callable[..., object] = self.function
        return function(**arguments, **dict.fromkeys(self._context_names, context))


def name_of(tool: str | Callable[..., object]) -> str:
    if isinstance(tool, str):
        return tool
    return (tool if isinstance(tool, Tool) else Tool(tool)).name


@overload
def tool(function: Callable[P, R], /, **options: Unpack[ToolOptions]) -> Tool[P, R]: ...
@overload
def tool(**options: Unpack[ToolOptions]) -> Callable[[Callable[P, R]], Tool[P, R]]: ...
def tool(
    function: Callable[P, R] | None = None, /, **options: Unpack[ToolOptions]
) -> Tool[P, R] | Callable[[Callable[P, R]], Tool[P, R]]:
    """Makes a tool of a function or a coroutine function. Its schema comes from its types."""
    if function is None:
        return lambda decorated: Tool(decorated, **options)
    return Tool(function, **options)
