import contextvars
import enum
import functools
import sys
import threading
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Literal

import pydantic
import pytest
import yoke
from harness import read_records
from shop import PATIENCE, results


def observe(function, /, **arguments):
    """What the model reads after one call of a function."""
    tool = function if isinstance(function, yoke.Tool) else yoke.tool(function, name="t")
    script = yoke.Script(yoke.call(tool, **arguments), "Done.")
    with yoke.Agent(script, tools=[tool], settings={"autonomy": "alone"}) as agent:
        chat = agent.conversation()
        assert chat.run("Go.").answer == "Done."
        return results(chat)[0]


class Colour(enum.Enum):
    RED = "red"


@dataclass
class Address:
    city: str


class Parcel(pydantic.BaseModel):
    to: Address
    day: date


def ship(
    parcel: "Parcel",
    colour: Colour,
    context: yoke.Context,
    sender: Annotated[str, pydantic.Field(alias="from")],
    speed: Annotated[Literal["slow", "fast"], "How soon."] = "slow",
    json: int = pydantic.Field(3, ge=1),
) -> str:
    """Ships a parcel."""
    return f"{parcel!r} {colour} {sender} {speed} {json} {len(context.call_id)}"


def test_the_schema_comes_from_the_types():
    result = yoke.Agent(yoke.Script("Done."), tools=[ship]).run("Go.")
    [tool] = next(r["tools"] for r in read_records(result.transcript) if "tools" in r)
    schema = tool["input_schema"]
    assert (tool["name"], tool["description"]) == ("ship", "Ships a parcel.")
    assert schema["required"] == ["parcel", "colour", "from"]
    speed = {"description": "How soon.", "enum": ["slow", "fast"], "type": "string"}
    assert schema["properties"]["speed"] == speed
    assert schema["properties"]["json"] == {"default": 3, "minimum": 1, "type": "integer"}


def test_arguments_arrive_as_their_types():
    arguments = {"parcel": {"to": {"city": "Oslo"}, "day": "2026-05-01"}, "colour": "red"}
    assert observe(ship, **arguments, **{"from": "me"}) == (
        "Parcel(to=Address(city='Oslo'), day=datetime.date(2026, 5, 1)) Colour.RED me slow 3 32"
    )
    arguments["parcel"]["day"] = "soon"
    assert "`parcel.day`" in observe(ship, **arguments, **{"from": "me"})


@pytest.mark.parametrize(
    ("returned", "seen"),
    [
        (None, "(no output)"),
        ("a\u2028b\n", "a\u2028b\n"),
        ("cut \ud83d", "cut ?"),
        (False, "false"),
        ({"a": float("nan")}, '{"a":null}'),
        ([Address("Ås"), date(2026, 5, 1)], '[{"city":"Ås"},"2026-05-01"]'),
    ],
    ids=ascii,
)
def test_what_the_model_reads_of_a_result(returned, seen):
    assert observe(lambda: returned) == seen


def nested(depth):
    return [nested(depth - 1)] if depth else []


@pytest.mark.parametrize("make", [object, lambda: "a" * (65 << 20), lambda: nested(200)])
def test_a_result_that_cannot_be_sent_is_no_reason_to_repeat_the_call(make):
    assert observe(lambda: make()).startswith("It ran, but")


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("error", [KeyError("a"), SystemExit(3)], ids=repr)
def test_an_exception_is_observed_and_its_traceback_logged(error, is_async, caplog):
    def fail():
        raise error

    async def fail_later():
        fail()

    assert observe(fail_later if is_async else fail) == f"{type(error).__name__}: {error}"
    assert "in fail\n" in caplog.text


def test_a_tool_error_is_only_observed(caplog):
    def fail():
        raise yoke.ToolError("No such order.")

    assert (observe(fail), caplog.text) == ("No such order.", "")


def test_a_tool_that_hangs_meets_its_timeout():
    released = threading.Event()

    @yoke.tool(timeout=0.2)
    def hang(context: yoke.Context) -> None:
        if context.cancelled.wait(PATIENCE):
            released.set()

    assert observe(hang) == (
        "The tool timed out after 0.2 s. It may have taken effect: check before you repeat it."
    )
    assert released.wait(PATIENCE)


def test_tools_see_the_context_variables_of_the_caller():
    user = contextvars.ContextVar("user")
    user.set("me")

    async def later():
        return user.get()

    assert [observe(tool) for tool in (lambda: user.get(), later, lambda: later())] == ["me"] * 3


def test_a_schema_can_take_the_place_of_the_types():
    schema = {"type": "object", "properties": {"a-b": {"type": "integer"}}}
    tool = yoke.tool(lambda **given: given, name="echo", input_schema=schema)
    assert observe(tool, **{"a-b": 1}) == '{"a-b":1}'


def test_what_a_partial_has_bound_is_not_the_models_to_change():
    def query(sql: str, tenant: str, context: yoke.Context | None = None) -> str:
        return tenant

    tool = yoke.tool(functools.partial(query, tenant="mine"))
    assert observe(tool, sql="") == "mine"
    assert observe(tool, sql="", tenant="other").startswith("Invalid arguments for query")


class Service:
    @yoke.tool
    def method(self) -> None: ...


def takes_a_lock(lock: threading.Event) -> None: ...


def takes_anything(*values: int) -> None: ...


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"tools": [Service().method]}, r"instance\.method"),
        ({"tools": [takes_a_lock]}, "`takes_a_lock` has no schema"),
        ({"tools": [takes_anything]}, "cannot be passed by name"),
        ({"tools": [lambda: 1]}, "no name"),
        ({"tools": [ship, ship]}, "two tools are named `ship`"),
        ({"tools": [yoke.tool(ship, effect="write")]}, "expected one of `read`"),
        ({"tools": [yoke.tool(ship, cost="args.")]}, "args"),
        ({"tools": [yoke.tool(ship, timeout=-1)]}, "not negative"),
        ({"hooks": [yoke.Hook("pre_tool", print)]}, "PreToolUse"),
        ({"hooks": [yoke.Hook("PreToolUse", print, ["shop"])]}, "`shop`, which is no tool"),
        ({"settings": {"limit": {}}}, "did you mean `limits`"),
        ({"settings": {"window": sys}}, "cannot be sent"),
        ({"answer_type": threading.Event}, "`answer_type` has no schema"),
        ({"workspace": "nowhere"}, "nowhere"),
    ],
)
def test_a_mistake_is_named_when_the_agent_is_made(options, complaint):
    with pytest.raises(yoke.UsageError, match=complaint):
        yoke.Agent(**options)
