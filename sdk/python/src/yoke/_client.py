"""What the sync and the async conversation share: the binary, requests, and reading results."""

import os
import threading
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Generic

from pydantic import TypeAdapter, ValidationError

from ._connection import Connection, Launch
from ._errors import error_for
from ._frames import Json, build, log
from ._results import AnswerT, Pending, Result, Stop, Used
from ._schemas import describe, validate

FilePath = str | os.PathLike[str]

UNNAMED = "the call that waits"


class Client(Generic[AnswerT]):
    """Keeps one binary running. The transcripts are the whole state, so a new one can take over."""

    def __init__(self, launch: Launch, answers: TypeAdapter[AnswerT] | None) -> None:
        self.answers = answers
        self._launch = launch
        self._lock = threading.Lock()
        self._is_closed = False
        self._start()

    def _start(self) -> None:
        self._connection = Connection(self._launch)
        # At exit the system closes the socket, after any `atexit` function has used it.
        weakref.finalize(self, self._connection.release).atexit = False

    def connection(self) -> Connection:
        with self._lock:
            if self._is_closed:
                raise error_for("usage", "the agent is closed")
            if not self._connection.is_alive:
                self._start()
            return self._connection

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        self._connection.close()

    def path_or_new(self, transcript: FilePath | None) -> Path:
        if transcript is None:
            return self._connection.transcripts / f"{os.urandom(12).hex()}.jsonl"
        return Path(transcript).absolute()


class BaseConversation(Generic[AnswerT]):
    def __init__(
        self, client: Client[AnswerT], transcript: FilePath | None, vars: Mapping[str, str] | None
    ) -> None:
        self.transcript = client.path_or_new(transcript)
        """The file that is the conversation's whole state."""
        self._client = client
        self._vars = dict(vars or {})

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self.transcript)!r})"

    def _run_params(
        self, prompt: str | None = None, images: Sequence[FilePath] = (), stage: str | None = None
    ) -> Json:
        paths = [Path(image).absolute() for image in images]
        return {"prompt": prompt, "images": paths, "stage": stage, "vars": self._vars}

    @staticmethod
    def _decide_params(
        verdict: str, call: Pending | str, all: bool, by: str | None, reason: str
    ) -> Json:
        # A search of `pending` that found nothing must not answer whichever call waits.
        if not isinstance(call, Pending | str):
            raise error_for("usage", f"{call!r} is neither a pending call nor its id")
        named = call.id if isinstance(call, Pending) else call
        call_id = None if named is UNNAMED else named
        return {"verdict": verdict, "call": call_id, "all": all, "by": by, "reason": reason}

    def _result(self, status: Json) -> Result[AnswerT]:
        answer = status["answer"]
        if status["status"] == "done" and self._client.answers:
            try:
                answer = validate(self._client.answers, answer)
            except ValidationError as error:
                message = f"the answer fits the schema, but not its type: {describe(error)}"
                raise error_for(
                    "answer", message, "open it with the agent that began it"
                ) from error
        place = {"transcript": self.transcript}
        parts = {
            "answer": answer,
            "pending": [build(Pending, call | place) for call in status["pending"]],
            "stop": status["stop"] and build(Stop, status["stop"]),
            "used": build(Used, status["used"]),
        }
        return build(Result, status | parts | place)

    def _result_of_run(self, status: Json) -> Result[AnswerT]:
        """A program that only prints the answer would otherwise not say why there is none."""
        result = self._result(status)
        if result.stop and result.stop.reason != "interrupted":
            log.warning("%s stopped: %s", self.transcript.name, result.stop.message)
        if result.cut_short:
            log.warning("%s: the answer was cut off at the output limit", self.transcript.name)
        return result
