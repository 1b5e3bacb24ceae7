"""Gives a failed run the class of error by which Harbor decides to retry it or to count it."""

from typing import Any

from harbor.agents.installed import base as errors

ERRORS_BY_CODE: dict[str, type[Exception]] = {
    "auth": errors.AgentAuthenticationError,
    "not_found": errors.ModelNotFoundError,
    "overflow": errors.ContextWindowExceededError,
    "overloaded": errors.ApiOverloadedError,
    "quota": errors.ApiUsageLimitError,
    "rate_limit": errors.ApiRateLimitError,
    "refusal": errors.AgentSafetyRefusalError,
    "stalled": errors.ApiResponseStalledError,
    "unreachable": errors.NetworkConnectionError,
}


def error_class(stop: dict[str, Any]) -> type[Exception]:
    """`stop` is the transcript's stop record, or is empty if the run ended without one."""
    fallback = errors.UnknownApiError if stop.get("outage") else errors.NonZeroAgentExitCodeError
    return ERRORS_BY_CODE.get(stop.get("code", ""), fallback)
