"""A conversation for asyncio."""

import weakref
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, suppress
from typing import TYPE_CHECKING, Any, Self

from ._callbacks import Caller
from ._client import UNNAMED, BaseConversation, FilePath
from ._events import Event, events_of
from ._frames import Json, build, result_of
from ._results import AnswerT, Pending, Result, Stage, Undone

if TYPE_CHECKING:
    from asyncio import Future


class AsyncConversation(BaseConversation[AnswerT]):
    """What `Conversation` is, with every request awaited. Cancelling the task cancels the run."""

    _stream: "weakref.ref[Any] | None" = None
    _stream_ended: "Future[None] | None" = None

    async def run(
        self, prompt: str | None = None, *, images: Sequence[FilePath] = ()
    ) -> Result[AnswerT]:
        """Adds the prompt, if there is one, and goes on until the run is done, waits or stops."""
        return self._result_of_run(await self._request("run", self._run_params(prompt, images)))

    def stream(
        self,
        prompt: str | None = None,
        *,
        images: Sequence[FilePath] = (),
        stage: Stage | None = None,
    ) -> AsyncGenerator[Event | Result[AnswerT], None]:
        """Does what `run` or one stage does, and yields each event and then the result.

        Leaving the loop early cancels the run. If you keep the generator in a variable, close it.
        """
        params = self._run_params(prompt, images, stage) | {"stream": True}

        async def events() -> AsyncGenerator[Event | Result[AnswerT], None]:
            import asyncio

            ended = asyncio.get_running_loop().create_future()
            try:
                async with aclosing(self._frames("run", params)) as frames:
                    async for frame in frames:
                        self._stream, self._stream_ended = reference, ended
                        if "method" in frame:
                            for event in events_of([frame["params"]]):
                                yield event
                        else:
                            yield self._result_of_run(result_of(frame))
            finally:
                ended.set_result(None)

        generator = events()
        reference = weakref.ref(generator)
        return generator

    async def prompt(self, text: str, *, images: Sequence[FilePath] = ()) -> Result[AnswerT]:
        """Adds a message and runs nothing, for a loop of your own."""
        return self._result(await self._request("run", self._run_params(text, images, "prompt")))

    async def llm(self) -> Result[AnswerT]:
        """Takes the model's turn. Like every stage, it does nothing unless it is due."""
        return await self._stage("llm")

    async def gate(self) -> Result[AnswerT]:
        """Validates the model's calls, and applies the hooks and the policy."""
        return await self._stage("gate")

    async def act(self) -> Result[AnswerT]:
        """Runs the calls that are allowed."""
        return await self._stage("act")

    async def review(self) -> Result[AnswerT]:
        """Judges the latest steps, if the settings name a reviewer."""
        return await self._stage("review")

    async def compact(self) -> Result[AnswerT]:
        """Shrinks the model's view, if it is near the end of the window."""
        return await self._stage("compact")

    async def resume(self) -> Result[AnswerT]:
        """Clears a stop and asks open questions again, as `run` does first."""
        return await self._stage("resume")

    async def state(self) -> Result[AnswerT]:
        """Where the conversation stands now, with what other processes have added."""
        return self._result(await self._request("status", {}))

    async def approve(
        self,
        call: Pending | str = UNNAMED,
        *,
        all: bool = False,
        for_conversation: bool = False,
        by: str | None = None,
        reason: str = "",
    ) -> Result[AnswerT]:
        """Allows a call that waits, which `run` or `act` then runs. If several wait, name one."""
        verdict = "allowInConversation" if for_conversation else "allow"
        params = self._decide_params(verdict, call, all, by, reason)
        return self._result(await self._request("decide", params))

    async def deny(
        self,
        call: Pending | str = UNNAMED,
        *,
        all: bool = False,
        by: str | None = None,
        reason: str = "",
    ) -> Result[AnswerT]:
        """Refuses a call that waits. The model reads the reason."""
        params = self._decide_params("deny", call, all, by, reason)
        return self._result(await self._request("decide", params))

    async def steer(self, text: str) -> None:
        """Gives the model these words before its next turn."""
        await self._request("steer", {"text": text})

    async def cancel(self) -> None:
        """Stops the request that is at work, if one is."""
        await self._request("cancel", {})

    async def history(self) -> list[Event]:
        """The prompts, replies, calls and results so far."""
        return events_of(await self._request("history", {}))

    async def fork(self, transcript: FilePath | None = None, *, at: int | None = None) -> Self:
        """A copy in a new file, of the whole or of the first `at` steps."""
        copy = type(self)(self._client, transcript, self._vars)
        await self._request("fork", {"output": copy.transcript, "at": at})
        return copy

    async def undo(self, *, to: int | None = None) -> Undone:
        """Takes back the changes to files of the latest turn, or of all steps from `to` on."""
        return build(Undone, await self._request("undo", {"to": to}))

    async def close(self) -> list[str]:
        """Runs the `SessionEnd` hooks, and ends background jobs. It can be continued later.

        Returns the steering that open calls kept from being recorded.
        """
        return list(await self._request("close", {}))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _stage(self, stage: str) -> Result[AnswerT]:
        return self._result(await self._request("run", self._run_params(stage=stage)))

    async def _request(self, method: str, params: Json) -> Any:
        *_, response = [frame async for frame in self._frames(method, params)]
        return result_of(response)

    async def _frames(self, method: str, params: Json) -> AsyncGenerator[Json, None]:
        """The events of a request, and then its response."""
        # Importing asyncio would slow the start of every program that has no use for it.
        import asyncio

        # After a `break`, asyncio closes the stream in a task of its own, which may not have run yet.
        if self._stream and self._stream() is None and self._stream_ended:
            await asyncio.shield(self._stream_ended)
        loop = asyncio.get_running_loop()
        frames: asyncio.Queue[Json] = asyncio.Queue()

        def deliver(frame: Json) -> None:
            # Nobody waits once the loop is closed.
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(frames.put_nowait, frame)

        connection = self._client.connection()
        params = params | {"transcript": self.transcript}
        request_id = connection.request(method, params, Caller(deliver, self.transcript, loop))
        try:
            while "method" in (frame := await frames.get()):
                yield frame
        except BaseException:
            # The caller has left. The next request must find the conversation free.
            if connection.cancel(self.transcript, request_id):
                while "method" in await frames.get():
                    pass
            raise
        yield frame
