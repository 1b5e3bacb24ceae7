"""Running the host's tools, hooks and approver when the binary asks."""

import inspect
import threading
from collections.abc import Callable, Mapping, Sequence
from contextvars import Context as Variables
from contextvars import copy_context
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic_core import to_jsonable_python

from ._errors import ToolError
from ._frames import Json, build, encode, log
from ._hooks import Approver, Hook, HookInput, approver_reply, hook_reply
from ._results import Pending
from ._tools import Context, Tool

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from concurrent.futures import Future


@dataclass(frozen=True)
class Caller:
    """Whoever has made a request, and waits for it."""

    deliver: Callable[[Json], None]
    """Takes each event's frame, and then the response. It is called on any thread."""
    transcript: Path = Path()
    loop: "AbstractEventLoop | None" = None
    variables: Variables = field(default_factory=copy_context)


@dataclass(frozen=True)
class Functions:
    """What the binary can call back for."""

    tools: Mapping[str, Tool[..., Any]]
    hooks: Sequence[Hook]
    approver: Approver | None


@dataclass
class _Job:
    id: int
    label: str
    call: Callable[[], object]
    to_reply: Callable[[object], object]
    is_async: bool
    caller: Caller
    cancelled: threading.Event
    task: "Future[None] | None" = None


def _tool_reply(returned: object) -> object:
    # JSON has no NaN.
    return to_jsonable_python(returned, inf_nan_mode="null")


class Callbacks:
    """Plain functions each get a thread. Coroutines run on the caller's event loop, or on one of
    our own if the caller has none. Both see the caller's context variables."""

    def __init__(self, functions: Functions, send: Callable[[bytes], None]) -> None:
        self._functions = functions
        self._send = send
        self._jobs: dict[int, _Job] = {}
        self._own_loop: AbstractEventLoop | None = None
        self._lock = threading.Lock()

    def start(self, frame: Json, caller: Caller) -> None:
        job = self._job_for(frame, caller)
        self._jobs[job.id] = job
        if job.is_async:
            self._start_on_loop(job, job.call)
            return
        # A pool's threads would keep the program from ending while a tool hangs.
        arguments = (self._run_blocking, job)
        thread = threading.Thread(target=caller.variables.copy().run, args=arguments, daemon=True)
        try:
            thread.start()
        except RuntimeError as error:
            self._fail(job, error)

    def abandon(self, job_id: int) -> None:
        if job := self._jobs.pop(job_id, None):
            job.cancelled.set()
            if job.task and not (job.caller.loop and job.caller.loop.is_closed()):
                job.task.cancel()

    def close(self) -> None:
        """Tells every function that is still at work that nobody waits for it."""
        for job_id in list(self._jobs):
            self.abandon(job_id)
        if loop := self._own_loop:
            # The cancelled tasks get a moment to clean up.
            loop.call_soon_threadsafe(loop.call_later, 1, loop.stop)

    def _job_for(self, frame: Json, caller: Caller) -> _Job:
        params = frame["params"] | {"transcript": caller.transcript}
        cancelled = threading.Event()

        def job(
            label: str,
            function: object,
            call: Callable[[], object],
            to_reply: Callable[[object], object],
        ) -> _Job:
            is_async = inspect.iscoroutinefunction(function)
            return _Job(frame["id"], label, call, to_reply, is_async, caller, cancelled)

        match frame["method"]:
            case "tool":
                tool = self._functions.tools[params["tool"]]
                context = build(Context, params | {"cancelled": cancelled})
                return job(
                    f"the tool `{tool.name}`",
                    tool.function,
                    lambda: tool._invoke(params["arguments"], context),
                    _tool_reply,
                )
            case "hook":
                hook = self._functions.hooks[params["hook"]]
                told = build(HookInput, params)
                label = f"the hook `{hook.name}`"
                return job(label, hook.function, lambda: hook.function(told), hook_reply)
            case "approve" if approver := self._functions.approver:
                pending = build(Pending, params)
                return job("the approver", approver, lambda: approver(pending), approver_reply)
        raise LookupError(frame["method"])

    def _run_blocking(self, job: _Job) -> None:
        try:
            returned = job.call()
        except BaseException as error:  # noqa: BLE001
            self._fail(job, error)
            return
        if inspect.isawaitable(returned):
            self._start_on_loop(job, lambda: returned)
        else:
            self._finish(job, returned)

    def _start_on_loop(self, job: _Job, call: Callable[[], Any]) -> None:
        # Importing asyncio would slow the start of every program that has no use for it.
        import asyncio

        async def run() -> None:
            try:
                returned = await call()
            except (asyncio.CancelledError, KeyboardInterrupt):
                self._answer_error(job, "It was interrupted, and may have taken effect.")
                raise
            except BaseException as error:  # noqa: BLE001
                self._fail(job, error)
            else:
                self._finish(job, returned)

        with self._lock:
            if job.caller.loop is None and self._own_loop is None:
                self._own_loop = asyncio.new_event_loop()
                threading.Thread(target=_serve, args=(self._own_loop,), daemon=True).start()
            loop = job.caller.loop or self._own_loop
        assert loop is not None
        coroutine = run()
        try:
            variables = job.caller.variables.copy()
            job.task = variables.run(asyncio.run_coroutine_threadsafe, coroutine, loop)
        except RuntimeError as closed:
            coroutine.close()
            self._fail(job, closed)

    def _finish(self, job: _Job, returned: object) -> None:
        try:
            line = encode({"id": job.id, "result": job.to_reply(returned)})
        except Exception as error:  # noqa: BLE001
            log.error("what %s returned cannot be sent", job.label, exc_info=error)
            self._answer_error(job, f"It ran, but what it returned cannot be sent: {error}")
        else:
            self._answer(job, line)

    def _fail(self, job: _Job, error: BaseException) -> None:
        if isinstance(error, ToolError):
            self._answer_error(job, str(error))
        else:
            log.error("%s failed", job.label, exc_info=error)
            self._answer_error(job, f"{type(error).__name__}: {error}")

    def _answer_error(self, job: _Job, message: str) -> None:
        error = {"code": -32000, "message": message[:1_000_000]}
        self._answer(job, encode({"id": job.id, "error": error}))

    def _answer(self, job: _Job, line: bytes) -> None:
        if self._jobs.pop(job.id, None):
            self._send(line)


def _serve(loop: "AbstractEventLoop") -> None:
    loop.run_forever()
    loop.close()
