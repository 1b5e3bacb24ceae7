"""A legacy MCP server over HTTP on loopback, which is its own OAuth server too."""

import base64
import hashlib
import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from harness import Json

Answer = tuple[int, dict[str, str], Json | None]


class Web:
    def __init__(self) -> None:
        self.origin = ""
        # The only token that it accepts. Changing it revokes the last one.
        self.token = "first"
        self.session = "one"
        self.challenge = ""
        self.grants: list[str] = []
        self.calls = 0
        # Takes the place of the answer to a call.
        self.fault: Answer | None = None

    def answer(self, target: str, headers: Message, body: str) -> Answer:
        page, origin = urlsplit(target), self.origin
        match page.path:
            case "/mcp" if headers["authorization"] != f"Bearer {self.token}":
                return 401, {"www-authenticate": f'Bearer resource_metadata="{origin}/about"'}, None
            case "/mcp" if body:
                return self.serve(json.loads(body), headers["mcp-session-id"])
            case "/mcp":
                return 405, {}, None
            case "/about":
                return 200, {}, {"resource": f"{origin}/mcp", "authorization_servers": [origin]}
            case "/.well-known/oauth-authorization-server":
                places = ("authorization", "token", "registration")
                about: Json = {f"{place}_endpoint": f"{origin}/{place}" for place in places}
                about["code_challenge_methods_supported"] = ["S256"]
                return 200, {}, about | {"issuer": origin, "response_types_supported": ["code"]}
            case "/registration":
                return 201, {}, json.loads(body) | {"client_id": "client"}
            case "/authorization":
                query = dict(parse_qsl(page.query))
                self.challenge = query["code_challenge"]
                back = urlencode({"code": "code", "state": query["state"]})
                return 302, {"location": f"{query['redirect_uri']}?{back}"}, None
            case "/token":
                return self.grant(dict(parse_qsl(body)))
        return 404, {}, None

    def grant(self, form: dict[str, str]) -> Answer:
        proof = hashlib.sha256(form.get("code_verifier", "").encode()).digest()
        is_proven = base64.urlsafe_b64encode(proof).decode().rstrip("=") == self.challenge
        if not is_proven and form.get("refresh_token") != f"again-{len(self.grants)}":
            return 400, {}, {"error": "invalid_grant"}
        self.grants.append(form["grant_type"])
        tokens = {"access_token": self.token, "refresh_token": f"again-{len(self.grants)}"}
        return 200, {}, tokens | {"token_type": "Bearer", "expires_in": 3600}

    def serve(self, request: Json, session: str | None) -> Answer:
        result: Json
        match request["method"]:
            case "initialize":
                result = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}}
                result["serverInfo"] = {"name": "web", "version": "1"}
            case _ if session != self.session:
                return 404 if session else 400, {}, None
            case "tools/list":
                result = {"tools": [{"name": name, "inputSchema": {}} for name in ("hi", "forget")]}
            case "tools/call":
                self.calls += 1
                if self.fault:
                    return self.fault
                if request["params"]["name"] == "forget":
                    self.session += "+"
                result = {"content": [{"type": "text", "text": "Hi."}]}
            case _:
                return 202, {}, None
        reply = {"jsonrpc": "2.0", "id": request["id"], "result": result}
        return 200, {"mcp-session-id": session or self.session}, reply


@contextmanager
def web_server() -> Iterator[Web]:
    web = Web()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["content-length"] or 0)).decode()
            status, headers, reply = web.answer(self.path, self.headers, body)
            content = b"" if reply is None else json.dumps(reply).encode()
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            if content:
                self.send_header("content-type", "application/json")
            self.send_header("content-length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_DELETE = do_POST

        def log_message(self, format: str, *args: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        web.origin = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield web
        finally:
            server.shutdown()
