"""A stand-in for Bedrock's ConverseStream, which checks requests with botocore's own model."""

import json
import struct
import zlib
from email.message import Message
from functools import cache
from typing import Any

import botocore.session
from botocore.validate import ParamValidator
from harness import Json, Reply
from sdk_types import require
from services import CACHED, INPUT, OUTPUT, Service, Turn, objects_in, pieces, require_unique


@cache
def request_shape() -> Any:
    service = botocore.session.get_session().get_service_model("bedrock-runtime")
    return service.operation_model("ConverseStream").input_shape


def frame(kind: str, payload: Json, message_type: str = "event") -> bytes:
    """One message of an AWS event stream."""
    fields = {
        ":message-type": message_type,
        f":{message_type}-type": kind,
        ":content-type": "application/json",
    }
    headers = b"".join(
        struct.pack(f">B{len(name)}sBH", len(name), name.encode(), 7, len(value)) + value.encode()
        for name, value in fields.items()
    )
    body = json.dumps(payload).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(body), len(headers))
    message = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + body
    return message + struct.pack(">I", zlib.crc32(message))


class Bedrock(Service):
    driver = "bedrock"
    path = "/model/m/converse-stream"
    key_variable = "AWS_BEARER_TOKEN_BEDROCK"

    def check(self, body: Json, headers: Message) -> None:
        errors = ParamValidator().validate({**body, "modelId": "m"}, request_shape())
        require(not errors.has_errors(), errors.generate_report())
        require(sum("cachePoint" in node for node in objects_in(body)) <= 4, "over 4 markers")
        require(all(node.get("text", "x").strip() for node in objects_in(body)), "a text is blank")
        roles = [message["role"] for message in body["messages"]]
        require(roles == (["user", "assistant"] * len(roles))[: len(roles)], "roles must alternate")
        ids: list[str] = []
        unanswered: list[str] = []
        for message in body["messages"]:
            require(message["content"], "a message is empty")
            results = self.ids_in(message, "toolResult")
            require(sorted(results) == sorted(unanswered), "calls and results do not pair up")
            unanswered = self.ids_in(message, "toolUse")
            ids += unanswered
            for block in message["content"]:
                if thought := block.get("reasoningContent", {}).get("reasoningText"):
                    require(thought["signature"] == self.signature_of(thought["text"]), "changed")
        require_unique(ids)
        require(not ids or "toolConfig" in body, "toolConfig must be defined")

    @staticmethod
    def ids_in(message: Json, kind: str) -> list[str]:
        return [block[kind]["toolUseId"] for block in message["content"] if kind in block]

    def stream(self, turn: Turn, body: Json) -> Reply:
        thinking: list[Json] = [{"text": piece} for piece in pieces(turn.thought)]
        thinking.append({"signature": self.sign(turn.thought)})
        blocks: list[tuple[Json | None, list[Json]]] = []
        if turn.thought:
            blocks.append((None, [{"reasoningContent": piece} for piece in thinking]))
        if turn.text:
            blocks.append((None, [{"text": piece} for piece in pieces(turn.text)]))
        for index, (name, arguments) in enumerate(turn.calls):
            use = {"toolUse": {"toolUseId": self.call_id(index), "name": name}}
            blocks.append((use, [{"toolUse": {"input": p}} for p in pieces(json.dumps(arguments))]))
        frames = [frame("messageStart", {"role": "assistant"})]
        for index, (start, deltas) in enumerate(blocks):
            place = {"contentBlockIndex": index}
            if start:
                frames.append(frame("contentBlockStart", {**place, "start": start}))
            frames += [frame("contentBlockDelta", {**place, "delta": delta}) for delta in deltas]
            frames.append(frame("contentBlockStop", place))
        frames.append(
            frame("messageStop", {"stopReason": "tool_use" if turn.calls else "end_turn"})
        )
        usage = {
            "inputTokens": INPUT - CACHED - 10,
            "cacheWriteInputTokens": 10,
            "cacheReadInputTokens": CACHED,
            "outputTokens": OUTPUT,
            "totalTokens": INPUT + OUTPUT,
        }
        frames.append(frame("metadata", {"usage": usage, "metrics": {"latencyMs": 1}}))
        return Reply(b"".join(frames), "application/vnd.amazon.eventstream")
