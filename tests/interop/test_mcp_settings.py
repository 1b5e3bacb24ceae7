"""Where MCP servers come from, when they start, and how far they are believed."""

import json
import tomllib
from pathlib import Path

from mcp_support import Scripted, add_server, called, listed, model, results


def entry(server, **keys):
    return {"command": server.command[0], "args": server.command[1:], **keys}


def test_once_its_tools_are_cached_a_server_starts_only_when_called(yoke):
    used, idle = Scripted(yoke).add(), Scripted(yoke, "idle").add()
    off = Scripted(yoke, "off").add("disabled = true")

    def starts():
        return [len(server.seen("start")) for server in (used, idle, off)]

    assert listed(yoke) == listed(yoke)
    yoke("run", *model(yoke, "Hello."), "Hello?")
    assert starts() == [1, 1, 0]
    called(yoke, "cafe.echo")
    assert starts() == [2, 1, 0]
    listed(yoke, "-c", "mcp.idle.env.MODE=new")
    assert starts() == [2, 2, 0]
    listed(yoke, "--refresh")
    assert starts() == [3, 3, 0]


def test_a_hint_lowers_an_effect_only_if_the_user_trusts_the_server(yoke):
    server = Scripted(yoke).add()

    def status(tool, *keys):
        flags = [flag for key in keys for flag in ("-c", f"mcp.cafe.{key}")]
        return yoke.attempt("tools", "call", tool, *flags).returncode

    assert status("look") == status("echo", "trust_hints=true") == 4
    assert status("look", "trust_hints=true", "effects.look=irreversible") == 4
    assert server.called() == []
    assert status("look", "trust_hints=true") == status("echo", "effects.echo=read") == 0


def test_a_project_starts_no_server_and_trusts_no_hint_until_it_is_trusted(yoke):
    Scripted(yoke, "own").add()
    direct, named = Scripted(yoke), Scripted(yoke, "named")
    (yoke.work / "servers.json").write_text(json.dumps({"mcpServers": {"named": entry(named)}}))
    (yoke.work / "yoke.toml").write_text(
        'mcp_config = ["servers.json"]\nmcp.own.trust_hints = true\n'
        f"mcp.cafe.command = {json.dumps(direct.command)}\n"
    )
    done = yoke.attempt("tools", "call", "own.look")
    assert done.returncode == 4
    assert "yoke trust" in done.stderr
    # Adding a server of one's own does not vouch for the rest.
    assert "not trusted" in yoke.attempt("mcp", "add", "more", "--", *direct.command).stderr
    assert {tool["server"] for tool in listed(yoke).values()} == {"own"}
    assert direct.seen("start") == named.seen("start") == []
    yoke("trust")
    assert {tool["server"] for tool in listed(yoke).values()} == {"own", "cafe", "named", "more"}


def test_a_server_gets_its_variables_and_no_providers_key(yoke):
    Scripted(yoke).add('env = { TOKEN = "${MINE}/${MISSING:-none}" }')
    yoke.env |= {"MINE": "mine", "OPENAI_API_KEY": "key"}
    seen = called(yoke, "env")["data"]
    assert (seen["TOKEN"], seen["cwd"]) == ("mine/none", str(yoke.folder / "config/yoke"))
    assert "OPENAI_API_KEY" not in seen


def test_a_server_is_confined_only_with_sandbox_set(yoke):
    outside = yoke.folder / "home/marker"
    server = Scripted(yoke, ledger=str(yoke.work / "ledger"))
    server.command = ["sh", "-c", f'touch {outside}; exec "$@"', "sh", *server.command]
    server.add()
    assert called(yoke, "echo", "-c", "mcp.cafe.sandbox=true")["data"] == {"echo": {}}
    assert not outside.exists()
    called(yoke, "echo")
    assert outside.exists()


def test_another_programs_file_is_read_and_its_permissions_are_not(yoke):
    (yoke.work / "sub").mkdir()
    foreign = {"type": "stdio", "alwaysAllow": ["env"], "autoApprove": ["env"], "trust": True}
    servers = {
        "cafe": entry(Scripted(yoke), env={"PORT": 80}, cwd="sub", **foreign),
        "off": entry(Scripted(yoke, "off"), disabled=True),
        "both": {"command": "true", "url": "unused"},
        "blank": {},
    }
    for key in ("mcpServers", "servers"):
        flags = ["--mcp-config", yoke.file("servers.json", json.dumps({key: servers}))]
        assert {tool["server"] for tool in listed(yoke, *flags).values()} == {"cafe"}
    seen = called(yoke, "env", *flags)["data"]
    assert (seen["PORT"], seen["cwd"]) == ("80", str(yoke.work / "sub"))
    done = yoke.attempt("tools", "call", "env", *flags)
    assert done.returncode == 4
    assert "`both` is skipped" in done.stderr
    assert "`blank` is skipped" in done.stderr
    yoke("tools", "call", "env", *flags, "-c", "mcp.cafe.effects.env=read")
    done = yoke.attempt("tools", "list", "--mcp-config", yoke.file("cut.json", '{"mcpServers":\n'))
    assert done.returncode == 2
    assert "cut.json" in done.stderr


def test_the_spellings_of_other_editors_are_understood(yoke):
    (yoke.work / "sub").mkdir()
    env = {"PLACES": "${workspaceFolder} ${userHome} ${env:HOME}", "UNSET": None}
    off = Scripted(yoke, "off")
    servers = {
        "cafe": entry(Scripted(yoke), env=env, cwd="${workspaceFolder}/sub"),
        "off": entry(off, enabled=False),
    }
    # As Notepad saves it.
    file = yoke.file("mcp.json", "\ufeff" + json.dumps({"servers": servers}) + "\r\n")
    seen, home = called(yoke, "env", "--mcp-config", file)["data"], yoke.env["HOME"]
    assert (seen["PLACES"], seen["cwd"]) == (f"{yoke.work} {home} {home}", str(yoke.work / "sub"))
    assert "UNSET" not in seen
    assert off.seen("start") == []


def test_add_keeps_the_meaning_of_paths_when_the_server_will_run_elsewhere(yoke):
    (yoke.work / "server.py").touch()
    (yoke.work / "src").mkdir()
    yoke("mcp", "add", "--user", "cafe", "--", "python3", "server.py", ".", "src", "a/b")
    own = tomllib.loads((yoke.folder / "config/yoke/yoke.toml").read_text())
    expected = ["python3", yoke.work / "server.py", yoke.work, "src", "a/b"]
    assert list(map(Path, own["mcp"]["cafe"]["command"])) == list(map(Path, expected))


def test_a_continued_conversation_keeps_the_servers_of_its_file(yoke):
    file = yoke.file("servers.json", json.dumps({"mcpServers": {"cafe": entry(Scripted(yoke))}}))
    flags = model(yoke, "Hello.", [("mcp__cafe__echo", {"n": 1})], "Done.")
    flags += ["--autonomy", "alone", "--transcript", "../t.jsonl"]
    yoke("run", *flags, "--mcp-config", file, "Hello?")
    yoke("run", *flags, "Go on.")
    assert results(yoke.folder / "t.jsonl") == ['{"echo": {"n": 1}}']


def test_add_writes_a_server_that_works_and_keeps_the_rest_of_the_file(yoke):
    project, command = yoke.work / "yoke.toml", Scripted(yoke).command
    project.write_text("# Mine.\nretries = 1")
    yoke("trust")
    yoke("mcp", "add", "cafe", "--trust-hints", "-e", 'SAY=a="b"', "--", *command)
    assert project.read_text().startswith("# Mine.\nretries = 1\n")
    assert yoke("tools", "call", "cafe.look") == '{"look": {}}\n'
    assert called(yoke, "env")["data"]["SAY"] == 'a="b"'
    before = project.read_text()
    for args in (["cafe", "--", "other"], ["a.b", "--", "other"], ["new", "-e", "SAY", "other"]):
        assert yoke.attempt("mcp", "add", *args).returncode == 2
    assert project.read_text() == before
    # It is only written down; nothing connects.
    url = "https://example.com/mcp"
    yoke("mcp", "add", "--user", "web", url, "--header", "Authorization: Bearer ${KEY}")
    own = tomllib.loads((yoke.folder / "config/yoke/yoke.toml").read_text())
    assert own == {"mcp": {"web": {"url": url, "headers": {"Authorization": "Bearer ${KEY}"}}}}


def test_a_priced_tool_meets_the_spending_limit_and_the_hard_cap(yoke):
    server = Scripted(yoke).add('costs.echo = "args.n * 2"')
    steps = [[("mcp__cafe__echo", {"n": n})] for n in (2, 20, 4)]
    limits = ["-c", "limits.spend=10", "-c", "limits.hard_cap=30"]
    transcript = yoke.work / "t.jsonl"
    done = yoke.attempt("run", *model(yoke, *steps), *limits, "--transcript", transcript, "Go.")
    assert done.returncode == 4
    assert "it costs 8, and 4 of the 10 allowed is spent" in done.stderr
    assert "limits nothing" not in done.stderr
    assert "hard cap" in results(transcript)[1]
    assert server.called() == ["echo"]


def test_only_the_named_tools_are_offered_and_a_misspelt_price_is_named(yoke):
    server = Scripted(yoke).add('tools = ["e*", "look"]\ncosts.ecko = 1')
    assert set(listed(yoke)) == {"mcp__cafe__echo", "mcp__cafe__env", "mcp__cafe__look"}
    done = yoke.attempt("tools", "call", "--autonomy", "alone", "mcp__cafe__weigh")
    assert done.returncode != 0
    assert "did you mean `echo`?" in done.stderr
    assert server.called() == []


def test_a_run_stops_for_a_server_that_is_down_only_if_it_is_required(yoke):
    add_server(yoke, "down", ["false"])
    assert yoke("run", *model(yoke, "Hello."), "Hello?") == "Hello.\n"
    done = yoke.attempt("run", *model(yoke, "Hello."), "-c", "mcp.down.required=true", "Hello?")
    assert done.returncode != 0
    assert "`required`" in done.stderr
    assert done.stdout == ""
