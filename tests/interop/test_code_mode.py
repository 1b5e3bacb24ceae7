"""Scripts: their results, their checks, and the road that their calls take."""

import json
import sys

import catalogue
import pytest
from harness import ROOT
from plays import PACKAGES, Play, Result, program, rule, script

EXAMPLE = ROOT / "examples/pull-requests"
CODE = "code_mode = true\ncode.check_types = false\n"
STAMP = 'await tools.write({path: "stamp.txt", content: "x"});\n'


def github(*flags):
    command = [sys.executable, str(EXAMPLE / "server.py"), *flags]
    return f"[mcp.github]\ntrust_hints = true\ncommand = {json.dumps(command)}\n"


@pytest.fixture
def compiler(yoke):
    yoke.env["PATH"] = f"{PACKAGES / '.bin'}:{yoke.env['PATH']}"


@pytest.mark.parametrize("flags", [[], ["--typed"]])
def test_the_example_scripts_keep_the_pull_requests_from_the_model(yoke, compiler, flags):
    play = Play(yoke, "code_mode = true\n" + github(*flags))
    listing = yoke("tools", "call", "github.list_pull_requests")
    pulls = json.loads(listing)
    assert len(pulls) == 47
    names = ["large.ts", "authors.ts", "drafts.ts"]
    done = play.propose(*(script((EXAMPLE / name).read_text()) for name in names)).attempt()
    assert done.returncode == 0 and "warning" not in done.stderr
    large, authors, drafts = (json.loads(result.text) for result in play.results())
    assert large == [p["title"] for p in pulls if p["additions"] + p["deletions"] > 500] != []
    assert authors == {f"developer-{number}": number + 2 for number in range(1, 11)}
    assert drafts == [pull["number"] for pull in pulls if pull["draft"]] != []
    assert len(json.dumps(play.messages()[1:3])) < 0.05 * len(listing)
    assert sum(call["script"] is not None for call in play.audit()) == 12


def test_the_example_runs_from_its_own_settings(yoke):
    flags = ["--config", EXAMPLE / "yoke.toml", "--transcript", yoke.folder / "t.jsonl"]
    assert "Cache" in yoke("exec", *flags, EXAMPLE / "large.ts")
    assert json.loads(yoke("exec", *flags, EXAMPLE / "drafts.ts")) == [108, 117, 126, 135, 144]


def test_execute_is_offered_on_request_with_the_tools_types(yoke):
    play = Play(yoke, github("--typed"))
    [refused] = play.run(script(STAMP))
    assert refused.is_error and not (yoke.work / "stamp.txt").exists()
    play = Play(yoke, github("--typed")).propose()
    play.finish("--code-mode")
    about = play.offered()["execute"]["description"]
    assert "listCommits(input: {author: string}): Promise<{sha: string;" in about


def test_the_result_is_the_log_and_the_last_expression_or_a_return(yoke):
    cases = {
        "const n: number = 2; n + 3": "5",
        "console.log('a', {b: 1}); console.error(2); [3]": 'a {"b":1}\n2\n[3]',
        "for (const n of [1, 2]) if (n > 1) return {n};\n0": '{"n":2}',
        "async function main() { return 'ok' }\nmain()": "ok",
        "const a = 1, b = 2\n{ a, b }": '{"a":1,"b":2}',
        "if (a)\n{ b }": "2",
        "try { a } catch { b };": "1",
        "```ts\n2 + 3\n```": "5",
        "const Error = 1, String = 2; structuredClone(new Map([[1, new Set([2])]]))": '{"1":[2]}',
        "const quiet = 1": "(no result)",
        "": "(no result)",
        "new Set([typeof fetch, typeof require, typeof process, typeof os])": '["undefined"]',
    }
    assert Play(yoke, CODE).run(list(map(script, cases))) == list(map(Result, cases.values()))


def test_an_undeclared_result_is_parsed_if_it_is_json_but_a_file_stays_text(yoke):
    (yoke.work / "list.json").write_text("[1]")
    play = Play(yoke, CODE + program("data", "echo '[1]'") + program("words", "printf 'a b'"))
    code = "[await tools.data(), await tools.words(), await tools.read({path: 'list.json'})]"
    assert play.run(script(code)) == [Result('[[1],"a b","[1]"]')]


def test_an_empty_result_is_the_empty_string(yoke):
    (yoke.work / "empty").touch()
    code = "[await tools.read({path: 'empty'}), await tools.bash({command: 'true'})]"
    assert Play(yoke, CODE).run(script(code)) == [Result('["",""]')]


def test_a_script_gets_all_of_a_result_too_long_for_a_model(yoke):
    (yoke.work / "long.txt").write_text("a line\n" * 30_000)
    code = """const texts = [await tools.read({path: "long.txt"}),
        await tools.bash({command: "cat long.txt"})];
        texts.map(text => text.trim().split("\\n").length)"""
    assert Play(yoke, CODE).run(script(code)) == [Result("[30000,30000]")]


def test_a_tool_answers_to_its_own_spelling_and_to_camel_case(yoke):
    server = catalogue.settings(yoke.folder, catalogue.made_up(1))
    paths = ["shop.listInvoice0", "shop.list_invoice_0", "mcp__shop__list_invoice_0"]
    play = Play(yoke, f'autonomy = "alone"\n{CODE}{server}')
    results = play.run([script(f"(await tools.{path}({{id: 'i'}}))[0]") for path in paths])
    assert results == [Result("list_invoice_0")] * 3


def test_promise_all_runs_calls_at_once(yoke):
    meet = "cat >> arrived; until [ $(wc -l < arrived) -ge 10 ]; do sleep 0.05; done; echo met"
    play = Play(yoke, CODE + program("meet", meet, keys="timeout = 60"))
    code = "(await Promise.all([...Array(10).keys()].map(n => tools.meet({n})))).length"
    assert play.run(script(code)) == [Result("10")]


def test_an_error_names_the_line_that_was_written_and_keeps_the_log(yoke):
    code = "interface P {\n  x: any\n}\nconsole.log('begin');\n\nconst p: P = {x: null};\np.x.y"
    thrown, failed = Play(yoke, CODE).run(script(code), script("\nawait tools.read({path: 'no'})"))
    assert thrown.is_error and thrown.text.startswith("begin\nline 7: TypeError")
    assert thrown.text.endswith("7 | p.x.y")
    assert failed.is_error and failed.text.startswith("line 2: ToolError")


@pytest.mark.parametrize(
    ("code", "told"),
    [
        ("const = 1", "line 2: SyntaxError"),
        (
            "await tools.raed({path: 'x'})",
            "line 2: Unknown tool tools.raed. Did you mean tools.read",
        ),
        ("import fs from 'fs'", "line 2: A script cannot import"),
    ],
)
def test_a_faulty_script_has_no_effect(yoke, code, told):
    [result] = Play(yoke, CODE).run(script(STAMP + code))
    assert result.is_error and told in result.text
    assert not (yoke.work / "stamp.txt").exists()


def test_the_compiler_stops_type_errors_before_any_effect(yoke, compiler):
    faults = {
        "await tools.github.listPullRequests({state: 'merged'})": '"merged"',
        "await tools.github.listCommits({})": "author",
        "(await tools.github.listPullRequests())[0].titel": "titel",
        "neverDeclared + 1": "neverDeclared",
    }
    play = Play(yoke, "code_mode = true\n" + github("--typed"))
    results = play.run([script(STAMP + code) for code in faults])
    for result, word in zip(results, faults.values(), strict=True):
        [fault] = [line for line in result.text.splitlines() if line.startswith("line 2: Type")]
        assert result.is_error and word in fault
    assert not (yoke.work / "stamp.txt").exists()


def test_the_compiler_accepts_what_a_sound_script_does(yoke, compiler):
    first = """interface Seen { [name: string]: number }
        const name = 'a'; let total = 1; function twice(n) { return 2 * n }"""
    second = """const total2 = twice(total); const name = 2; const seen: Seen = {};
        try { await tools.read({path: "no"}) } catch (error) { seen[error.name] = name }
        await new Promise(done => setTimeout(() => done(), 1));
        return [total2, seen] // the end"""
    results = Play(yoke, "code_mode = true").run(script(first), script(second))
    assert results[1] == Result('[2,{"ToolError":2}]')


def test_doctor_names_the_compiler_or_says_how_to_get_it(yoke):
    yoke.env["PATH"] = str(yoke.folder)
    assert "npm install" in json.loads(yoke("doctor", "--json"))["type_checks"]
    yoke.env["PATH"] = str(PACKAGES / ".bin")
    assert "@typescript" in json.loads(yoke("doctor", "--json"))["type_checks"]


def test_a_compiler_that_does_not_run_costs_only_a_warning(yoke):
    done = yoke.attempt("exec", "-c", "code.compiler=missing", "-", stdin="2 + 3")
    assert done.stdout == "5\n" and "types were not checked" in done.stderr


@pytest.mark.parametrize(
    ("settings", "code"),
    [
        (rule("write", "deny"), STAMP),
        (rule("write", "deny"), STAMP.replace(".write", '["wr" + "ite"]')),
        ('approver = "false"\n' + rule("write", "ask"), STAMP),
        ('on_ask = "deny"\n' + rule("write", "ask"), STAMP),
        ('autonomy = "suggest"', STAMP),
        ("", STAMP.replace('"x"', "{}")),
    ],
    ids=["denied", "computed", "refused", "nobody", "suggest", "invalid"],
)
def test_a_refusal_reaches_the_script_as_an_error(yoke, settings, code):
    play = Play(yoke, CODE + settings)
    assert play.run(script(f"try {{ {code} }} catch (e) {{ e.name }}")) == [Result("ToolError")]
    assert not (yoke.work / "stamp.txt").exists()
    _, inner = play.audit()
    assert (inner["tool"], inner["script"], inner["outcome"]) == ("write", "1.0", "not run")


def test_the_approver_sees_the_inner_call_and_its_time_is_not_the_scripts(yoke):
    approver = f"cat > {yoke.folder / 'question'}; sleep 3.2"
    settings = f'{CODE}code.timeout = 3\napprover = "{approver}"\n{rule("mark", "ask")}'
    play = Play(yoke, settings + program("mark", "printf done"))
    assert play.run(script("await tools.mark({n: 1})")) == [Result("done")]
    question = json.loads(play.lines("question")[0])
    assert (question["tool"], question["arguments"]) == ("mark", {"n": 1})


def test_calls_in_a_script_spend_the_budget(yoke):
    play = Play(yoke, CODE + program("tick", "cat >> ledger"))
    play.propose(script("for (let n = 0; n < 9; n++) await tools.tick({n})"))
    assert play.attempt("--max-tool-calls", 4).returncode == 3
    assert len(play.lines("ledger")) == 3
    assert "budget" in play.results()[0].text


def test_calls_at_once_cannot_pass_a_spending_limit_together(yoke):
    buy = program("buy", "cat >> ledger", "irreversible", "cost = 40")
    play = Play(yoke, f'{CODE}on_ask = "deny"\nlimits.spend = 100\n{buy}')
    code = "(await Promise.allSettled([1, 2, 3, 4].map(n => tools.buy({n})))).map(r => r.status[0])"
    assert play.run(script(code)) == [Result('["f","f","r","r"]')]
    assert len(play.lines("ledger")) == 2 and play.status()["used"]["spend"] == 80
