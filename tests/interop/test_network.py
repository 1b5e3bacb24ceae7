"""Telemetry, proxies and private certificate authorities."""

import base64
import json
import ssl
import subprocess
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from google.protobuf.json_format import ParseDict
from harness import QUESTION, WEATHER, Reply, serving
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from services import CACHED, INPUT, KEY, Chat, Turn, objects_in


def collect_spans(yoke, serve):
    """Runs a task, and returns the bytes that the collector got and the spans in them."""
    received = []

    def collect(request):
        received.append(request)
        return Reply(b"{}")

    service = serve(Chat, Turn(calls=[("search", {"query": "Banja Luka"})]), Turn("Overcast."))
    with serving(collect) as collector:
        yoke.env["OTEL_EXPORTER_OTLP_ENDPOINT"] = collector
        yoke("run", "--config", WEATHER, *service.flags, QUESTION)
    spans = []
    for request in received:
        assert request.path == "/v1/traces"
        assert request.headers.get_content_type() == "application/json"
        document = json.loads(request.body)
        # OTLP writes ids in hex, where protobuf's own JSON has base64.
        for node in objects_in(document):
            for key in node.keys() & {"traceId", "spanId", "parentSpanId"}:
                node[key] = base64.b64encode(bytes.fromhex(node[key])).decode()
        [resource] = ParseDict(document, ExportTraceServiceRequest()).resource_spans
        spans.extend(resource.scope_spans[0].spans)
    return b"".join(request.body for request in received), spans


def test_spans_are_otlp_and_hold_no_content(yoke, serve):
    body, (*children, root) = collect_spans(yoke, serve)
    assert root.name == "invoke_agent yoke"
    assert [span.name for span in children] == ["chat m", "execute_tool search", "chat m"]
    assert (len(root.trace_id), len(root.span_id), root.parent_span_id) == (16, 8, b"")
    assert len({span.span_id for span in [root, *children]}) == 4
    for span in children:
        assert (span.trace_id, span.parent_span_id) == (root.trace_id, root.span_id)
        assert root.start_time_unix_nano <= span.start_time_unix_nano
        assert span.start_time_unix_nano <= span.end_time_unix_nano <= root.end_time_unix_nano
    chat = {attribute.key: attribute.value for attribute in children[0].attributes}
    assert chat["gen_ai.usage.input_tokens"].int_value == INPUT
    assert chat["gen_ai.usage.cache_read.input_tokens"].int_value == CACHED
    for private in ("Banja Luka", "Cloudy", "Overcast", KEY):
        assert private.encode() not in body


def test_spans_hold_content_when_asked(yoke, serve):
    yoke.env["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "true"
    body, _ = collect_spans(yoke, serve)
    assert all(said in body for said in (b"Banja Luka", b"Cloudy", b"Overcast"))


@pytest.mark.parametrize("host", ["model.invalid", "127.0.0.1", "localhost"])
def test_a_proxy_is_used_for_any_machine_but_this_one(yoke, serve, host):
    service, forwarded = serve(Chat, Turn("Hello.")), []

    def forward(request):
        forwarded.append(request.path)
        connection = HTTPConnection(urlsplit(service.url).netloc)
        connection.request("POST", urlsplit(request.path).path, request.body, dict(request.headers))
        with connection.getresponse() as response:
            reply = Reply(response.read(), response.headers["content-type"], response.status)
        connection.close()
        return reply

    with serving(forward) as proxy:
        yoke.env["HTTP_PROXY"] = proxy
        url = service.url.replace("127.0.0.1", host)
        assert yoke("llm", "-d", "openai/m", "--base-url", url, "Hi").strip() == "Hello."
    assert forwarded == ([url + service.path] if host == "model.invalid" else [])


def certificate(folder, name, *options):
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    files = ["-keyout", f"{name}.key", "-out", f"{name}.pem"]
    command = ["openssl", "req", "-x509", "-days", "2", "-subj", f"/CN={name}", *key, *files]
    subprocess.run([*command, *options], cwd=folder, check=True, capture_output=True)
    return folder / f"{name}.pem"


def test_a_private_certificate_authority(yoke, serve):
    authority = certificate(yoke.folder, "authority")
    leaf = certificate(
        yoke.folder,
        "server",
        *("-CA", "authority.pem", "-CAkey", "authority.key"),
        *("-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"),
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(leaf, leaf.with_suffix(".key"))
    service = serve(Chat, Turn("Hello."))
    with serving(service.answer, tls) as origin:
        service.url = origin + service.base_path
        refused = yoke.attempt("llm", *service.flags, "Hi")
        assert (refused.returncode, service.requests) == (1, [])
        assert "SSL_CERT_FILE" in refused.stderr
        yoke.env["SSL_CERT_FILE"] = str(authority)
        assert yoke("llm", *service.flags, "Hi").strip() == "Hello."
