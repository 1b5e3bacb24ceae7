"""A server that floods yoke with requests gets only so many answers, and its call still ends."""

import json

from harness import Reply, serving, sse
from plays import Play, Result

PINGS = 20_000
RESULTS = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "flood", "version": "1"},
    },
    "tools/list": {"tools": [{"name": "go", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": [{"type": "text", "text": "over"}]},
}


def test_most_of_a_flood_over_http_is_dropped(yoke):
    answered = []

    def answer(request):
        message = json.loads(request.body)
        method = message.get("method")
        if method is None:
            answered.append(message["id"])
        if method not in RESULTS:
            return Reply(b"", status=202)
        count = PINGS if method == "tools/call" else 0
        pings = [{"jsonrpc": "2.0", "id": number, "method": "ping"} for number in range(count)]
        return sse([*pings, {"jsonrpc": "2.0", "id": message["id"], "result": RESULTS[method]}])

    with serving(answer) as url:
        play = Play(
            yoke, f'autonomy = "alone"\nmcp.flood = {{ url = "{url}", protocol = "legacy" }}'
        )
        play.propose(("mcp__flood__go", {}))
        yoke.env["YOKE_LOG"] = "yoke_tools=debug"
        done = play.attempt()
    assert play.results() == [Result("over")]
    assert done.stderr.count("one is dropped") > PINGS / 2
    assert len(answered) < PINGS / 2
