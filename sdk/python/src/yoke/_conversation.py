"""A conversation for blocking code."""

import queue
from collections.abc import Generator, Sequence
from contextlib import closing
from typing import Any, Self

from ._callbacks import Caller
from ._client import UNNAMED, BaseConversation, FilePath
from ._events import Event, events_of
from ._frames import Json, build, result_of
from ._results import AnswerT, Pending, Result, Stage, Undone


class Conversation(BaseConversation[AnswerT]):
    """One transcript. It is locked only during a request, so other processes can take turns."""

    def run(self, prompt: str | None = None, *, images: Sequence[FilePath] = ()) -> Result[AnswerT]:
        """Adds the prompt, if there is one, and goes on until the run is done, waits or stops."""
        return self._result_of_run(self._request("run", self._run_params(prompt, images)))

    def stream(
        self,
        prompt: str | None = None,
        *,
        images: Sequence[FilePath] = (),
        stage: Stage | None = None,
    ) -> Generator[Event | Result[AnswerT], None, None]:
        """Does what `run` or one stage does, and yields each event and then the result.

        Leaving the loop early cancels the run. If you keep the generator in a variable, close it.
        """
        params = self._run_params(prompt, images, stage) | {"stream": True}
        with closing(self._frames("run", params)) as frames:
            for frame in frames:
                if "method" in frame:
                    yield from events_of([frame["params"]])
                else:
                    yield self._result_of_run(result_of(frame))

    def prompt(self, text: str, *, images: Sequence[FilePath] = ()) -> Result[AnswerT]:
        """Adds a message and runs nothing, for a loop of your own."""
        return self._result(self._request("run", self._run_params(text, images, "prompt")))

    def llm(self) -> Result[AnswerT]:
        """Takes the model's turn. Like every stage, it does nothing unless it is due."""
        return self._stage("llm")

    def gate(self) -> Result[AnswerT]:
        """Validates the model's calls, and applies the hooks and the policy."""
        return self._stage("gate")

    def act(self) -> Result[AnswerT]:
        """Runs the calls that are allowed."""
        return self._stage("act")

    def review(self) -> Result[AnswerT]:
        """Judges the latest steps, if the settings name a reviewer."""
        return self._stage("review")

    def compact(self) -> Result[AnswerT]:
        """Shrinks the model's view, if it is near the end of the window."""
        return self._stage("compact")

    def resume(self) -> Result[AnswerT]:
        """Clears a stop and asks open questions again, as `run` does first."""
        return self._stage("resume")

    def state(self) -> Result[AnswerT]:
        """Where the conversation stands now, with what other processes have added."""
        return self._result(self._request("status", {}))

    @property
    def running(self) -> bool:
        """Whether some stage has work to do."""
        return self.state().status == "running"

    @property
    def answer(self) -> AnswerT | None:
        """The final answer, if the model has given one."""
        return self.state().answer

    @property
    def pending(self) -> list[Pending]:
        """The calls that wait for a person."""
        return self.state().pending

    def approve(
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
        return self._result(self._request("decide", params))

    def deny(
        self,
        call: Pending | str = UNNAMED,
        *,
        all: bool = False,
        by: str | None = None,
        reason: str = "",
    ) -> Result[AnswerT]:
        """Refuses a call that waits. The model reads the reason."""
        params = self._decide_params("deny", call, all, by, reason)
        return self._result(self._request("decide", params))

    def steer(self, text: str) -> None:
        """Gives the model these words before its next turn. Any thread may call this."""
        self._request("steer", {"text": text})

    def cancel(self) -> None:
        """Stops the request that is at work, if one is. Any thread may call this."""
        self._request("cancel", {})

    def history(self) -> list[Event]:
        """The prompts, replies, calls and results so far."""
        return events_of(self._request("history", {}))

    def fork(self, transcript: FilePath | None = None, *, at: int | None = None) -> Self:
        """A copy in a new file, of the whole or of the first `at` steps."""
        copy = type(self)(self._client, transcript, self._vars)
        self._request("fork", {"output": copy.transcript, "at": at})
        return copy

    def undo(self, *, to: int | None = None) -> Undone:
        """Takes back the changes to files of the latest turn, or of all steps from `to` on."""
        return build(Undone, self._request("undo", {"to": to}))

    def close(self) -> list[str]:
        """Runs the `SessionEnd` hooks, and ends background jobs. It can be continued later.

        Returns the steering that open calls kept from being recorded.
        """
        return list(self._request("close", {}))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _stage(self, stage: str) -> Result[AnswerT]:
        return self._result(self._request("run", self._run_params(stage=stage)))

    def _request(self, method: str, params: Json) -> Any:
        *_, response = self._frames(method, params)
        return result_of(response)

    def _frames(self, method: str, params: Json) -> Generator[Json, None, None]:
        """The events of a request, and then its response."""
        frames: queue.SimpleQueue[Json] = queue.SimpleQueue()
        connection = self._client.connection()
        params = params | {"transcript": self.transcript}
        request_id = connection.request(method, params, Caller(frames.put, self.transcript))
        try:
            while "method" in (frame := frames.get()):
                yield frame
        except BaseException:
            # The caller has left, as by Ctrl-C. The next request must find the conversation free.
            if connection.cancel(self.transcript, request_id):
                while "method" in frames.get():
                    pass
            raise
        yield frame
