"""`fetch`, against servers that the tests start on loopback."""

import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from scripted import fixture, results, use

HTML = {"content-type": "text/html; charset=utf-8"}
TEXT = {"content-type": "text/plain"}


class Site(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.place = f"127.0.0.1:{self.server_port}"
        self.visits = []
        self.pages = {}

    def page(self, path, body=b"", headers=TEXT, status=200):
        """`body` is bytes, or an iterator of them."""
        self.pages[path] = (status, headers, [body] if isinstance(body, bytes) else body)
        return f"http://{self.place}{path}"

    def redirect(self, path, location):
        return self.page(path, headers={"location": location}, status=302)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.visits.append(self.path)
        status, headers, pieces = self.server.pages[self.path]
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.writelines(pieces)

    def log_message(self, *_):
        pass


@contextmanager
def running_site():
    with Site() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def site():
    with running_site() as server:
        yield server


def attempt(yoke, url, settings):
    config = yoke.file("fetch.toml", f'builtin_tools = ["fetch"]\n{settings}')
    device = fixture(yoke, use("fetch", url=url), "Read.")
    return yoke.attempt("run", "--config", config, "-d", device, "--transcript", "t.jsonl", "Go.")


def fetch(yoke, url, *allowed):
    hosts = [site.place for site in allowed]
    done = attempt(yoke, url, f'autonomy = "alone"\nfetch.allow_private = {hosts}')
    assert done.returncode == 0, done.stderr
    return results(yoke.work / "t.jsonl")[-1]


def test_html_becomes_markdown_without_scripts_or_styles(yoke, site):
    page = """<style>p { color: red }</style><script>track()</script>
        <h1>Café</h1><p>Open <b>daily</b>; see the <a href="/menu">menu</a>.</p>"""
    markdown = fetch(yoke, site.page("/", page.encode(), HTML), site)
    assert markdown == "# Café\n\nOpen **daily**; see the [menu](/menu)."


@pytest.mark.parametrize(
    ("kind", "body", "expected"),
    [
        ("application/json", b'{"a_b": "<i>"}', '{"a_b": "<i>"}'),
        ("text/plain; charset=ISO-8859-1", b"se\xf1or", "señor"),
        ("image/png", b"\x89PNG\0\0", "Cannot fetch it: it is not text, but image/png."),
    ],
)
def test_other_content_is_kept_or_named(yoke, site, kind, body, expected):
    assert fetch(yoke, site.page("/", body, {"content-type": kind}), site) == expected


def test_an_error_gives_its_status_and_its_text(yoke, site):
    url = site.page("/gone", b"No such shelf.", status=404)
    assert fetch(yoke, url, site) == "HTTP 404 Not Found\nNo such shelf."


def test_a_page_without_end_is_cut(yoke, site):
    page = fetch(yoke, site.page("/", iter(lambda: b"more\n" * 10_000, None)), site)
    assert len(page) < 25_000
    assert page.endswith("[The page goes on past the limit of fetch.]")


def test_a_stalled_server_is_given_up_on(yoke, site):
    release = threading.Event()
    url = site.page("/", iter(release.wait, True))
    settings = f'autonomy = "alone"\nbudget.max_seconds = 1\nfetch.allow_private = ["{site.place}"]'
    attempt(yoke, url, settings)
    release.set()
    assert "Cannot fetch it: it timed out." in (yoke.work / "t.jsonl").read_text()


def test_a_private_address_is_refused_unless_it_is_allowed(yoke, site):
    assert "is a private address" in fetch(yoke, site.page("/"))
    assert site.visits == []


def test_a_redirect_is_followed_within_the_site(yoke, site):
    site.page("/new/place", b"Here.")
    assert fetch(yoke, site.redirect("/old", "new/place"), site) == "Here."


def test_a_redirect_cannot_lead_to_a_private_address(yoke, site):
    with running_site() as other:
        refusal = fetch(yoke, site.redirect("/", other.page("/private")), site)
    assert f"{other.place} is a private address" in refusal
    assert (site.visits, other.visits) == (["/"], [])


def test_a_circle_of_redirects_ends(yoke, site):
    assert "redirects more than 5 times" in fetch(yoke, site.redirect("/", "/"), site)


def test_files_cannot_be_fetched(yoke):
    assert "only http and https" in fetch(yoke, yoke.file("note", "mine").as_uri())


def test_fetch_waits_for_a_person_unless_a_rule_allows_the_url(yoke, site):
    settings = f"""fetch.allow_private = ["{site.place}"]
        [[rules]]
        tool = "fetch"
        when = "args.url.startsWith('http://{site.place}/docs/')"
        then = "allow"
    """
    assert attempt(yoke, site.page("/other"), settings).returncode == 4
    (yoke.work / "t.jsonl").unlink()
    assert attempt(yoke, site.page("/docs/a"), settings).returncode == 0
    assert site.visits == ["/docs/a"]


def test_an_untrusted_project_cannot_allow_private_addresses(yoke, site):
    (yoke.work / "yoke.toml").write_text("fetch.allow_private = true")
    flags = ("-c", 'builtin_tools=["fetch"]', "--autonomy", "alone")
    done = yoke.attempt("tools", "call", *flags, "fetch", f"url={site.page('/')}")
    assert "is a private address" in done.stdout + done.stderr
    assert site.visits == []
