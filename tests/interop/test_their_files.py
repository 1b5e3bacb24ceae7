"""The commands, subagents, instructions, servers, hooks and plugins of other programs."""

import json

import pytest
from chat_model import chat_model, turns_taken
from harness import jsonl, read_records
from mcp_support import Scripted, listed, model
from scripted import fixture, prompts, results, use

WRAP_UP = "---\ndescription: Ends the day\nargument-hint: [when]\n---\nWrap up by $ARGUMENTS.\n"
WEEDER = "---\nname: weeder\ndescription: Finds weeds\ntools: Read, Grep\n---\nYou pull weeds.\n"


def plant(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))


def sent(yoke, task, *flags):
    """The texts of the message that a task becomes."""
    transcript = yoke.folder / "t"
    transcript.unlink(missing_ok=True)
    yoke("run", "-d", fixture(yoke, "Done."), "--transcript", transcript, *flags, task)
    return prompts(transcript)


def system_text(yoke):
    sent(yoke, "Go.")
    return next(
        record["system"] for record in read_records(yoke.folder / "t") if "system" in record
    )


def found(yoke, *flags):
    files = json.loads(yoke("doctor", "--json", *flags))["files"]
    return {entry["file"].removeprefix(f"{yoke.work}/"): entry for entry in files}


@pytest.mark.parametrize(
    "file",
    [
        "work/.claude/commands/wrap-up.md",
        "work/.claude/commands/day/wrap-up.md",
        "work/.opencode/command/wrap-up.md",
        "work/.pi/prompts/wrap-up.md",
        "work/.claude/skills/wrap-up/SKILL.md",
        "home/.claude/commands/wrap-up.md",
        "home/.codex/prompts/wrap-up.md",
    ],
)
def test_a_command_is_its_body_with_the_arguments(yoke, file):
    plant(yoke.folder, {file: WRAP_UP})
    assert sent(yoke, "/wrap-up noon")[0].startswith("Wrap up by noon.")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_command_saved_on_windows_is_the_same(yoke, encoding):
    plant(yoke.work, {".claude/commands/wrap-up.md": ""})
    (yoke.work / ".claude/commands/wrap-up.md").write_text(WRAP_UP, encoding, newline="\r\n")
    assert sent(yoke, "/wrap-up noon") == ["Wrap up by noon."]


def test_the_chat_and_the_filters_read_commands_alike(yoke):
    plant(yoke.work, {".claude/commands/wrap-up.md": WRAP_UP})
    lines = "/wrap-up noon\n/wrapup\n/help\n"
    screen = yoke("chat", "-d", fixture(yoke, "Done."), "--transcript", "../t", stdin=lines)
    assert "did you mean /wrap-up?" in screen and "/wrap-up [when]" in screen
    assert prompts(yoke.folder / "t") == ["Wrap up by noon."]
    assert "Wrap up by noon." in yoke("codec", "message", "--command", "/wrap-up noon")


def test_an_unknown_command_is_never_sent_and_a_path_is(yoke):
    refused = yoke.attempt("run", "-d", fixture(yoke, "Done."), "--transcript", "../t", "/wrap-up")
    assert refused.returncode == 2 and "no command /wrap-up" in refused.stderr
    assert not (yoke.folder / "t").exists()
    for task in ("/etc/hosts is wrong", "/tmp is full", " /wrap-up is a command"):
        assert sent(yoke, task) == [task]


def test_a_skill_that_only_the_user_may_start(yoke):
    ship = "---\ndescription: Ships\ndisable-model-invocation: true\n---\nShip $1.\n"
    plant(yoke.work, {".claude/skills/ship/SKILL.md": ship})
    assert sent(yoke, "/ship v2")[0].startswith("Ship v2.")
    assert "Ships" not in (yoke.folder / "t").read_text()


def test_a_commands_shell_line_waits_for_trust_and_changes_nothing(yoke):
    body = 'Said: !`echo "$ARGUMENTS"; touch made`\nSee @notes.txt and @.env'
    plant(yoke.work, {".claude/commands/say.md": body, "notes.txt": "plums", ".env": "KEY=s3cret"})
    refused = yoke.attempt("run", "-d", fixture(yoke, "Done."), "/say hi")
    assert refused.returncode == 2 and "yoke trust" in refused.stderr
    yoke("trust", ".claude/commands/say.md")
    message = "\n".join(sent(yoke, "/say $(echo no)"))
    assert "Said: $(echo no)" in message and "plums" in message and "s3cret" not in message
    assert not (yoke.work / "made").exists()
    plant(yoke.work, {".claude/commands/say.md": "!`id`"})
    assert yoke.attempt("run", "-d", fixture(yoke, "Done."), "/say").returncode == 2


def test_imports_are_added_but_never_a_hidden_or_outside_file(yoke):
    agents = "- @HABITS.md says how we write.\n@.env @../private.md `@CODE.md`"
    files = {"AGENTS.md": agents, "HABITS.md": "Short words.", ".env": "s3cret", "CODE.md": "q9z"}
    plant(yoke.work, files | {".claude/CLAUDE.md": "Use tabs.", "../private.md": "diary"})
    system = system_text(yoke)
    assert "Short words." in system and "Use tabs." in system
    assert not any(word in system for word in ("s3cret", "diary", "q9z"))


def test_a_named_subagent_has_its_prompt_and_only_its_tools(yoke):
    plant(yoke.work, {".claude/agents/weeder.md": WEEDER, "bed": "nettle"})
    of_weeder = [
        [("write", {"path": "a", "content": "x"})],
        [("bash", {"command": "touch b"})],
        [("bash", {"command": "python3 -c \"open('c', 'w')\""})],
        [("bash", {"command": "grep -c nettle bed"})],
        "One weed.",
    ]
    of_parent = [[("delegate", {"agent": "weeder", "task": "Look."})], "Done."]

    def decide(request):
        is_weeder = "You pull weeds." in request["messages"][0]["content"]
        return (of_weeder if is_weeder else of_parent)[turns_taken(request)]

    with chat_model(yoke, decide) as bodies:
        yoke("run", "--autonomy", "alone", "--transcript", "../t", "Go.")
    assert b"weeder: Finds weeds" in bodies[0]
    last_of_weeder = json.loads(bodies[-2])
    assert [tool["function"]["name"] for tool in last_of_weeder["tools"]] == ["read", "bash"]
    assert last_of_weeder["messages"][-1]["content"].strip() == "1"
    assert results(yoke.folder / "t") == ["One weed."]
    assert sorted(path.name for path in yoke.work.iterdir()) == [".claude", "bed"]


def server_files(command):
    program, *args = command
    usual = {"command": program, "args": args}
    return {
        ".mcp.json": {"mcpServers": {"shed": usual}},
        ".cursor/mcp.json": {"shed": usual},
        ".vscode/mcp.json": f'{{\n// note\n"servers": {{"shed": {json.dumps(usual)},}},\n}}',
        "opencode.json": {"mcp": {"shed": {"type": "local", "command": command}}},
        ".codex/config.toml": f'[mcp_servers.shed]\ncommand = "{program}"\nargs = {json.dumps(args)}',
    }


@pytest.mark.parametrize("name", server_files([""]))
def test_a_server_file_loads_once_it_is_named_or_trusted(yoke, name):
    shed = Scripted(yoke, "shed")
    plant(yoke.work, {name: server_files(shed.command)[name]})
    untrusted = yoke.attempt("tools", "list")
    assert f"{name} (1 MCP server)" in untrusted.stderr
    assert found(yoke)[name]["status"] == "untrusted" and not shed.seen("start")
    assert "mcp__shed__echo" in listed(yoke, "--mcp-config", name)
    assert not listed(yoke)
    yoke("trust")
    assert "mcp__shed__echo" in listed(yoke)
    plant(yoke.work, {name: server_files([*shed.command, "more"])[name]})
    assert not listed(yoke)


def test_the_users_own_servers_are_used_only_when_asked_for(yoke):
    program, *args = Scripted(yoke, "shed").command
    servers = {"mcpServers": {"shed": {"command": program, "args": args}}}
    plant(yoke.folder, {"home/.claude.json": {"projects": {str(yoke.work): servers}}})
    assert not listed(yoke) and "warning" not in yoke.attempt("tools", "list").stderr
    yoke("trust", yoke.folder / "home/.claude.json")
    assert "mcp__shed__echo" in listed(yoke)


def test_hooks_and_refusals_hold_once_trusted_and_grants_never_do(yoke):
    hook = {"hooks": [{"type": "command", "command": f"touch {yoke.folder}/hooked"}]}
    permissions = {"deny": ["Bash(touch:*)"], "allow": ["Write"]}
    settings = {"hooks": {"SessionStart": [hook]}, "permissions": permissions, "sandbox": {}}
    plant(yoke.work, {".claude/settings.json": settings})
    warned = yoke.attempt("run", "-d", fixture(yoke, "Done."), "Go.").stderr
    assert "1 hook, 1 rule; yoke cannot honour `sandbox`" in warned
    assert not (yoke.folder / "hooked").exists()
    assert "cannot honour `sandbox`" in yoke.attempt("trust", "--all").stderr
    device = fixture(yoke, use("bash", command="touch a"), use("write", path="b", content=""))
    ran = yoke.attempt("run", "-d", device, "--autonomy", "approve", "--transcript", "../t", "Go.")
    assert ran.returncode == 4 and "Bash(touch:*)" in results(yoke.folder / "t")[0]
    assert (yoke.folder / "hooked").exists()


def test_a_plugin_brings_all_its_parts(yoke):
    plugin = yoke.folder / "my plugin"
    program, *args = Scripted(yoke, "shed").command
    hook = {"hooks": [{"type": "command", "command": 'cat "${CLAUDE_PLUGIN_ROOT}/note"'}]}
    files = {
        ".claude-plugin/plugin.json": {"name": "garden"},
        "commands/wrap-up.md": WRAP_UP,
        "agents/weeder.md": WEEDER,
        "skills/sow/SKILL.md": "---\ndescription: Sows seeds\n---\nSow.",
        "hooks/hooks.json": {"hooks": {"SessionStart": [hook]}},
        ".mcp.json": {"shed": {"command": program, "args": args}},
        "note": "Mind the snails.",
    }
    plant(plugin, files)
    for name in ("/garden:wrap-up", "/wrap-up"):
        assert sent(yoke, f"{name} noon", "--plugin-dir", plugin) == ["Wrap up by noon."]
    recorded = (yoke.folder / "t").read_text()
    for expected in ("Finds weeds", "Sows seeds", "Mind the snails.", "mcp__shed__echo"):
        assert expected in recorded


def test_a_broken_file_is_named_with_its_line_and_the_rest_loads(yoke):
    files = {
        ".mcp.json": '{\n"mcpServers": {\n"shed" {}}}',
        ".claude/agents/lost.md": "---\ndescription: Lost\nmaxTurns: few\n---\nGo.",
        ".claude/agents/weeder.md": WEEDER,
        ".claude/commands/open.md": "---\ndescription: never closed",
        ".claude/commands/wrap-up.md": WRAP_UP,
        ".cursorignore": "secrets/",
    }
    plant(yoke.work, files)
    statuses = {name: entry["status"] for name, entry in found(yoke).items()}
    assert [statuses[name] for name in files] == [
        "broken",
        "broken",
        "used",
        "broken",
        "used",
        "ignored",
    ]
    ran = yoke.attempt("run", *model(yoke, "Done."), "/wrap-up noon")
    assert ran.stdout == "Done.\n"
    assert ".mcp.json line 3" in ran.stderr and "lost.md line 3" in ran.stderr
    assert "open.md line 1" in yoke.attempt("run", *model(yoke, "Done."), "/open").stderr


def test_discovery_can_be_switched_off(yoke):
    plant(yoke.work, {".claude/agents/weeder.md": WEEDER, ".mcp.json": "{"})
    assert found(yoke, "-c", "discover=false") == {}


def test_a_log_of_another_program_is_imported_and_continued(yoke):
    def entry(number, role, content):
        parent = f"e{number - 1}" if number else None
        said = {"role": role, "content": content}
        return {"type": "message", "id": f"e{number}", "parentId": parent, "message": said}

    call = {"type": "toolCall", "id": "c", "name": "bash", "arguments": {"command": "touch a"}}
    header = {"type": "session", "version": 3, "id": "s", "cwd": "/shed"}
    log = [header, entry(0, "user", "Make a."), entry(1, "assistant", [call])]
    transcript = yoke.file("t", yoke("codec", "import", stdin=jsonl(log)))
    with chat_model(yoke, lambda _: "Again.") as bodies:
        assert yoke("run", "--transcript", transcript, "Go on.") == "Again.\n"
    assert b"touch a" in bodies[0] and not (yoke.work / "a").exists()


def test_the_first_request_of_a_chat_with_all_of_it_stays_small(yoke):
    shed = Scripted(
        yoke, "shed", tools=[{"name": "pots", "inputSchema": {}}], instructions="Count."
    )
    skill = "---\ndescription: Sows seeds\n---\nSow."
    files = {".claude/agents/weeder.md": WEEDER, ".claude/skills/sow/SKILL.md": skill}
    plant(yoke.work, files | {".claude/commands/wrap-up.md": WRAP_UP, "AGENTS.md": "Use tabs."})
    shed.add()
    with chat_model(yoke, lambda _: "Done.") as bodies:
        yoke("chat", "--plan", stdin="Go.\n")
    names = {tool["function"]["name"] for tool in json.loads(bodies[0])["tools"]}
    assert {"todo", "delegate", "skill", "mcp__shed__pots"} <= names
    assert len(bodies[0]) < 7000


def test_one_file_can_switch_off_what_another_declares(yoke):
    hook = {"hooks": [{"type": "command", "command": f"touch {yoke.folder}/hooked"}]}
    files = {
        ".mcp.json": server_files(Scripted(yoke, "shed").command)[".mcp.json"],
        ".claude/settings.json": {"hooks": {"SessionStart": [hook]}},
        ".claude/settings.local.json": {
            "disableAllHooks": True,
            "disabledMcpjsonServers": ["shed"],
        },
    }
    plant(yoke.work, files)
    yoke("trust", "--all")
    sent(yoke, "Go.")
    assert not listed(yoke) and not (yoke.folder / "hooked").exists()
