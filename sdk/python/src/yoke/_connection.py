"""One `yoke serve` process, and the requests that are open on it."""

import itertools
import json
import os
import queue
import socket
import subprocess
import sys
import threading
import weakref
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ._callbacks import Callbacks, Caller, Functions
from ._errors import error_for
from ._frames import PROTOCOL, Json, encode, log, result_of

START_SECONDS = 15
EXIT_SECONDS = 5
_WRONG_BINARY = "check that `binary` or YOKE_BIN names the yoke of this package's release"

# Each conversation has a thread, and glibc would keep some 28 KiB of freed memory for each.
LEAN_ALLOCATOR = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}


@dataclass(frozen=True)
class Launch:
    """All that it takes to start the binary, now or again."""

    binary: str
    folder: str
    environment: Mapping[str, str]
    agent: Json
    functions: Functions


class Connection:
    def __init__(self, launch: Launch) -> None:
        # Unlike a pipe, a socket can be shut down from any thread, whoever is writing to it.
        self._socket, theirs = socket.socketpair()
        self._socket.setblocking(True)
        theirs.setblocking(True)
        try:
            # In a session of its own it gets no Ctrl-C, so the program decides what that means.
            self._process = subprocess.Popen(
                [launch.binary, "serve"],
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                cwd=launch.folder,
                env={**LEAN_ALLOCATOR, **launch.environment},
                start_new_session=True,
            )
        except OSError as cause:
            self._socket.close()
            message = f"cannot start {launch.binary}: {cause.strerror}"
            raise error_for("process", message, _WRONG_BINARY) from cause
        finally:
            theirs.close()
        self._ids = itertools.count(1)
        self._callers: dict[int, Caller] = {}
        self._callbacks = Callbacks(launch.functions, self._send)
        self._writing = threading.RLock()
        self._ending: Json | None = None
        self._is_closed = False
        _open_connections.add(self)
        self._reader = threading.Thread(target=self._read, name="yoke", daemon=True)
        self._reader.start()
        try:
            self.transcripts = self._initialize(launch)
        except BaseException:
            self._process.kill()
            self._reader.join(EXIT_SECONDS)
            raise

    @property
    def is_alive(self) -> bool:
        return self._ending is None and not self._is_closed

    def request(self, method: str, params: Json, caller: Caller) -> int:
        """Sends a request, and returns its id. The caller gets a response, whatever happens."""
        request_id = next(self._ids)
        try:
            line = encode({"id": request_id, "method": method, "params": params})
        except (TypeError, ValueError) as cause:
            raise error_for("usage", f"the request cannot be sent: {cause}") from cause
        self._callers[request_id] = caller
        if self._ending is None:
            self._send(line)
        elif self._callers.pop(request_id, None):
            caller.deliver(self._ending)
        return request_id

    def cancel(self, transcript: Path, request_id: int) -> bool:
        """Stops a request, and says whether to wait for its response."""
        # The garbage collector can close a stream on the reader's thread, or as Python exits.
        can_be_answered = threading.current_thread() is not self._reader and not sys.is_finalizing()
        if not self.is_alive or request_id not in self._callers:
            return False
        params = {"transcript": transcript, "request": request_id}
        self._send(encode({"method": "cancel", "params": params}))
        return can_be_answered

    def release(self) -> None:
        """Tells the binary to end. It takes no lock, so the garbage collector may call it."""
        self._is_closed = True
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        """Ends the binary, and waits for that."""
        self.release()
        self._reader.join(EXIT_SECONDS)
        if self._reader.is_alive():
            self._process.kill()

    def _initialize(self, launch: Launch) -> Path:
        frames: queue.SimpleQueue[Json] = queue.SimpleQueue()
        self.request("initialize", {"protocol": PROTOCOL, **launch.agent}, Caller(frames.put))
        try:
            initialized = result_of(frames.get(timeout=START_SECONDS))
        except queue.Empty:
            message = f"{launch.binary} did not answer in {START_SECONDS} s"
            raise error_for("process", message, _WRONG_BINARY) from None
        match initialized:
            case {"protocol": version, "transcripts": str(folder)} if version == PROTOCOL:
                return Path(folder)
        message = f"{launch.binary} does not speak protocol {PROTOCOL}"
        raise error_for("protocol", message, _WRONG_BINARY)

    def _send(self, line: bytes) -> None:
        # If the binary has ended, the reader tells every caller.
        with self._writing, suppress(OSError):
            self._socket.sendall(line, getattr(socket, "MSG_NOSIGNAL", 0))

    def _read(self) -> None:
        fault = None
        with suppress(OSError), self._socket.makefile("rb") as lines:
            for line in lines:
                # Half a line means that the binary was killed, which its status says better.
                if not line.endswith(b"\n"):
                    break
                try:
                    self._take(json.loads(line))
                except (ValueError, LookupError, TypeError, AttributeError):
                    fault = f"yoke sent something that breaks the protocol: {line[:200]!r}"
                    break
        self._end(fault)

    def _take(self, frame: Json) -> None:
        match frame:
            case {"method": "abandoned"}:
                self._callbacks.abandon(frame["params"]["id"])
            case {"method": "event", "params": event}:
                if event["kind"] == "notice":
                    log.warning("%s", event["text"])
                if caller := self._callers.get(event["request"]):
                    caller.deliver(frame)
            case {"method": _, "id": _}:
                self._callbacks.start(frame, self._callers[frame["params"]["request"]])
            case {"method": _}:
                pass  # A notification from a later version.
            case _:
                self._callers.pop(frame["id"]).deliver(frame)

    def _end(self, fault: str | None) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(0 if fault else EXIT_SECONDS)
        self._process.kill()
        status = self._process.wait()
        if fault:
            self._ending = _failure("protocol", fault, _WRONG_BINARY)
        elif self._is_closed:
            self._ending = _failure("process", "the agent was closed during the request", None)
        else:
            how = f"signal {-status}" if status < 0 else f"status {status}"
            hint = "see what it printed on stderr; a conversation goes on from its transcript"
            self._ending = _failure("process", f"yoke ended with {how}", hint)
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        with self._writing:
            self._socket.close()
        self._callbacks.close()
        for request_id in list(self._callers):
            if caller := self._callers.pop(request_id, None):
                caller.deliver(self._ending)

    def _leave_to_parent(self) -> None:
        """A forked child must not keep its parent's binary alive, or take its frames."""
        self._is_closed = True
        descriptor = self._socket.detach()
        if descriptor >= 0:
            os.close(descriptor)


def _failure(code: str, message: str, hint: str | None) -> Json:
    return {"error": {"message": message, "data": {"code": code, "hint": hint}}}


_open_connections: weakref.WeakSet[Connection] = weakref.WeakSet()


def _after_fork() -> None:
    for connection in list(_open_connections):
        connection._leave_to_parent()


os.register_at_fork(after_in_child=_after_fork)
