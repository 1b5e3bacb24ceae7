"""Azure, Bedrock and Vertex: yoke's URLs, headers and signatures beside those of their SDKs."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import unquote

import anthropic
import httpx2
import openai
import pytest
from bedrock_service import Bedrock, frame
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from google import genai
from google.oauth2.credentials import Credentials as GoogleCredentials
from harness import Reply, serving
from services import Anthropic, Chat, Gemini, Responses, Turn

SECRET, TOKEN = "a-secret-of-the-test", "a-token-of-the-test"
HELLO = [{"role": "user", "content": "Hello."}]
# What a server reads to route and authorise a request.
MEANINGFUL = (
    "authorization",
    "api-key",
    "x-api-key",
    "x-goog-api-key",
    "x-goog-user-project",
    "anthropic-version",
)


@pytest.fixture(autouse=True)
def no_metadata_servers(yoke):
    """No chain may leave the machine."""
    yoke.env |= {"AWS_EC2_METADATA_DISABLED": "true", "AZURE_TOKEN_CREDENTIALS": "dev"}
    with metadata_server(404, {}) as host:
        yoke.env["GCE_METADATA_HOST"] = host
        yield


@contextmanager
def metadata_server(status, answer):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@contextmanager
def recording(kind):
    """Yields the URL of a server that says hello to anything, and its requests."""
    requests = []

    def answer(request):
        requests.append(request)
        return kind().stream(Turn("Hello."), json.loads(request.body))

    with serving(answer) as url:
        yield url, requests


def meaningful(headers):
    return {name: headers[name] for name in MEANINGFUL if headers.get(name)}


def program(yoke, name, script):
    folder = yoke.folder / "bin"
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)
    yoke.env["PATH"] = f"{folder}:{yoke.env['PATH']}"
    return folder / name


def sign_in_to_aws(yoke, source):
    """Returns the session token."""
    folder = yoke.folder / "home/.aws"
    folder.mkdir()
    if source == "variables":
        yoke.env |= {"AWS_ACCESS_KEY_ID": "AKID", "AWS_SECRET_ACCESS_KEY": SECRET}
        yoke.env |= {"AWS_SESSION_TOKEN": TOKEN, "AWS_REGION": "eu-west-1"}
        return TOKEN
    yoke.env["AWS_PROFILE"] = "work"
    config = "[profile work]\nregion = eu-west-1\n"
    if source == "profile":
        keys = f"[work]\naws_access_key_id = AKID\naws_secret_access_key = {SECRET}\n"
        (folder / "credentials").write_text(keys)
    else:
        keys = json.dumps({"Version": 1, "AccessKeyId": "AKID", "SecretAccessKey": SECRET})
        config += f"credential_process = {program(yoke, 'keys', f'echo {keys!r}')}\n"
    (folder / "config").write_text(config)
    return None


@pytest.mark.parametrize("source", ["variables", "profile", "process"])
@pytest.mark.parametrize(
    "model", ["us.amazon.nova-pro-v1:0", "arn:aws:bedrock:eu-west-1:1:inference-profile/a.b-v1:0"]
)
def test_bedrocks_signature_is_botocores(yoke, source, model):
    token = sign_in_to_aws(yoke, source)
    with recording(Bedrock) as (url, requests):
        assert (
            yoke("llm", "-d", f"bedrock/{model}", "--base-url", url, "Zdravo, svete ☃")
            == "Hello.\n"
        )
    (sent,) = requests
    assert unquote(sent.path) == f"/model/{model}/converse-stream"
    assert sent.headers.get("x-amz-security-token") == token

    # botocore hashes the body itself. Only the time is taken from yoke's request.
    same = AWSRequest("POST", url + sent.path, {"content-type": "application/json"}, sent.body)
    signer = SigV4Auth(Credentials("AKID", SECRET, token), "bedrock", "eu-west-1")
    same.headers["x-amz-content-sha256"] = signer.payload(same)
    same.context["timestamp"] = sent.headers["x-amz-date"]
    signer._modify_request_before_signing(same)
    to_sign = signer.string_to_sign(same, signer.canonical_request(same))
    signer._inject_signature_to_request(same, signer.signature(to_sign, same))
    assert sent.headers["authorization"] == same.headers["authorization"]


def test_an_exception_in_bedrocks_stream_is_retried(yoke):
    throttled = frame("throttlingException", {"message": "Too many tokens"}, "exception")
    replies = [Reply(throttled, "application/vnd.amazon.eventstream")]
    replies.append(Bedrock().stream(Turn("Hello."), {}))
    sign_in_to_aws(yoke, "variables")
    with serving(lambda _: replies.pop(0)) as url:
        done = yoke.attempt("llm", "-d", "bedrock/m", "--base-url", url, "Hi")
    assert (done.stdout, "Too many tokens; retry 1" in done.stderr) == ("Hello.\n", True)


@pytest.mark.parametrize("has_key", [True, False])
@pytest.mark.parametrize("version", ["2025-04-01-preview", None])
@pytest.mark.parametrize(("model", "kind"), [("my-chat", Chat), ("gpt-6-sol", Responses)])
def test_azures_url_and_headers_are_its_sdks(yoke, has_key, version, model, kind):
    if has_key:
        yoke.env["AZURE_OPENAI_API_KEY"] = SECRET
    else:
        token = json.dumps(
            {"accessToken": TOKEN, "tokenType": "Bearer", "expires_on": int(time.time()) + 3600}
        )
        program(yoke, "az", f'case "$*" in *cognitiveservices.azure.com*) echo {token!r};; esac')
    credentials = {"api_key": SECRET} if has_key else {"azure_ad_token": TOKEN}
    with recording(kind) as (url, requests):
        yoke.env["AZURE_OPENAI_ENDPOINT"] = url + "/"
        if version:
            yoke.env["OPENAI_API_VERSION"] = version
            client = openai.AzureOpenAI(azure_endpoint=url, api_version=version, **credentials)
        else:
            client = openai.OpenAI(base_url=f"{url}/openai/v1/", api_key=TOKEN)
        assert yoke("llm", "-d", f"azure/{model}", "Hi") == "Hello.\n"
        if kind is Chat:
            list(client.chat.completions.create(model=model, messages=HELLO, stream=True))
        else:
            list(client.responses.create(model=model, input=HELLO, stream=True))
    ours, theirs = requests
    assert ours.path == theirs.path
    # The SDK's client for the v1 API is the plain one, which has only the header for a token.
    expected = {"api-key": SECRET} if has_key and not version else meaningful(theirs.headers)
    assert meaningful(ours.headers) == expected


def sent_by_sdk(send):
    """The request that an SDK makes with this HTTP client, which goes nowhere."""
    requests = []

    def refuse(request):
        requests.append(request)
        return httpx2.Response(400, json={})

    with suppress(anthropic.APIError, genai.errors.APIError):
        send(httpx2.Client(transport=httpx2.MockTransport(refuse)))
    return requests[0]


@pytest.mark.parametrize("region", ["global", "eu", "us-east5"])
@pytest.mark.parametrize("model", ["gemini-3.8-flash", "claude-haiku-4-5@20251001"])
def test_vertexs_url_and_headers_are_its_sdks(yoke, region, model):
    is_claude = model.startswith("claude")

    def send(http):
        if is_claude:
            client = anthropic.AnthropicVertex(
                region=region, project_id="p", access_token=TOKEN, http_client=http
            )
            client.messages.create(model=model, messages=HELLO, max_tokens=9, stream=True)
        else:
            credentials = GoogleCredentials(TOKEN, quota_project_id="payer")
            options = {"httpx_client": http}
            client = genai.Client(
                vertexai=True,
                project="p",
                location=region,
                credentials=credentials,
                http_options=options,
            )
            list(client.models.generate_content_stream(model=model, contents="Hello."))

    theirs = sent_by_sdk(send)
    yoke.env |= {"GOOGLE_CLOUD_PROJECT": "p", "GOOGLE_CLOUD_LOCATION": region}
    if not is_claude:
        yoke.env["GOOGLE_CLOUD_QUOTA_PROJECT"] = "payer"
    llm = ["llm", "-d", f"vertex/{model}", "Hi"]
    assert json.loads(yoke(*llm, "--dry-run"))["url"] == str(theirs.url)

    token = {"access_token": TOKEN, "expires_in": 3600, "token_type": "Bearer"}
    with (
        metadata_server(200, token) as host,
        recording(Anthropic if is_claude else Gemini) as served,
    ):
        url, requests = served
        yoke.env["GCE_METADATA_HOST"] = host
        assert yoke(*llm, "--base-url", url) == "Hello.\n"
    (ours,) = requests
    assert meaningful(ours.headers) == meaningful(theirs.headers)
    if is_claude:
        body, expected = json.loads(ours.body), json.loads(theirs.content)
        assert body["anthropic_version"] == expected["anthropic_version"]
        assert "model" not in body


@pytest.mark.parametrize(
    ("device", "variables", "next_step"),
    [
        ("bedrock/m", {}, "set AWS_REGION"),
        ("bedrock/m", {"AWS_REGION": "us-east-1"}, "aws sso login"),
        ("vertex/m", {}, "set GOOGLE_CLOUD_PROJECT"),
        ("vertex/m", {"GOOGLE_CLOUD_PROJECT": "p"}, "gcloud auth application-default login"),
        ("azure/m", {}, "az login"),
    ],
)
def test_what_a_cloud_lacks_is_named_and_nothing_is_sent(yoke, device, variables, next_step):
    yoke.env |= variables
    with recording(Chat) as (url, requests):
        done = yoke.attempt("llm", "-d", device, "--base-url", url, "Hi")
    assert (done.returncode != 0, requests) == (True, [])
    assert next_step in done.stderr and len(done.stderr.splitlines()) == 2


def test_no_tool_gets_the_credentials_of_the_cloud_in_use(yoke, serve):
    config = yoke.work / "aws.ini"
    config.write_text(f"[default]\n# {SECRET}\n")
    look = Turn(calls=[("bash", {"command": "echo x >> aws.ini; cat aws.ini; env"})])
    environment = Turn(calls=[("bash", {"command": "env"})])
    service = serve(Bedrock, look, Turn("Done."), environment, Turn("Done."))
    yoke.env |= {"AWS_CONFIG_FILE": str(config), "AWS_SECRET_ACCESS_KEY": SECRET}
    run = ["run", *service.flags, "--autonomy", "alone", "Go."]
    yoke(*run)
    yoke(*run, "-c", "sandbox.enabled=false")
    assert config.read_text() == f"[default]\n# {SECRET}\n"
    assert [b"HOME=" in request.body for request in service.requests] == [False, True] * 2
    assert not any(SECRET.encode() in request.body for request in service.requests)
