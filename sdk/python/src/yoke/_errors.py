"""The exceptions."""


class YokeError(Exception):
    """A request failed. Match on `code`, since messages may be reworded."""

    def __init__(self, message: str, code: str = "failed", hint: str | None = None) -> None:
        super().__init__(message, code, hint)
        self.message = message
        self.code = code
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}\nhint: {self.hint}" if self.hint else self.message


class UsageError(YokeError):
    """The settings, a tool's definition or an argument is wrong."""


class LockedError(YokeError):
    """Another request or another process is writing the transcript."""


class ProcessError(YokeError):
    """The binary could not start, or has ended. The next request starts it again."""


class ProtocolError(YokeError):
    """The binary speaks another version of the protocol, or sent something that is no frame."""


class ToolError(Exception):
    """Raise this in a tool to tell the model of a failure that needs no traceback in your log."""


_BY_CODE: dict[str, type[YokeError]] = {
    "usage": UsageError,
    "locked": LockedError,
    "process": ProcessError,
    "protocol": ProtocolError,
}


def error_for(code: str, message: str, hint: str | None = None) -> YokeError:
    return _BY_CODE.get(code, YokeError)(message, code, hint)
