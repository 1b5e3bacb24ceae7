//! Scripts against a driver that answers every call with its own arguments.

use proptest::prelude::*;
use serde_json::{Value, json};
use std::time::{Duration, Instant};
use yoke_code::{Ending, Function, Limits, Request, Script, Session, declarations};

fn session() -> Session {
    let mut limits = Limits::default();
    (limits.memory_bytes, limits.output_bytes) = (128 << 20, 1 << 20);
    Session::new(limits, vec![vec!["echo".into()]]).unwrap()
}

fn run_within(session: &mut Session, source: &str, limit: Duration) -> Ending {
    let start = Instant::now();
    let is_late = || start.elapsed() > limit;
    let (mut turn, mut open) =
        (session.start(&Script::compile(source).unwrap(), 1, &is_late), vec![]);
    while turn.ending.is_none() {
        open.extend(turn.requests);
        turn = match open.remove(0) {
            Request::Call { id, path, .. } if path == ["fail"] => {
                session.resume(id, Err("no".into()), &is_late)
            }
            Request::Call { id, arguments, .. } => session.resume(id, Ok(arguments), &is_late),
            Request::Timer { id, .. } => session.resume(id, Ok("null".into()), &is_late),
            other => panic!("{other:?}"),
        };
    }
    turn.ending.unwrap()
}

fn run(session: &mut Session, source: &str) -> Ending {
    run_within(session, source, Duration::from_secs(120))
}

fn returned(text: &str) -> Ending {
    Ending::Returned(Some(text.into()))
}

#[test]
fn the_last_expression_or_a_return_is_the_result() {
    for (source, result) in [
        ("2 + 3", "5"),
        ("'text'", "text"),
        ("if (true) { return [1] }\n2", "[1]"),
        ("if (false) 1; else { 2 }", "2"),
        ("try { await tools.fail() } catch (e) { e.message }", "no"),
        ("({a: new Set([1]), b: 2n})", r#"{"a":[1],"b":"2"}"#),
        ("enum E { A, B }\ninterface I { a: E }\n({ a: E.B } as I).a", "1"),
        ("class P { constructor(private x: number) {} }\nnew P(3)", r#"{"x":3}"#),
        ("tools.echo({a: 1}).then(r => r.a)", "1"),
        ("await new Promise(r => setTimeout(r, 5)); Object.keys(tools)", r#"["echo"]"#),
        (
            "[typeof require, typeof fetch, typeof process, typeof std].join()",
            "undefined,undefined,undefined,undefined",
        ),
    ] {
        assert_eq!(run(&mut session(), source), returned(result), "{source}");
    }
}

#[test]
fn variables_stay_and_may_be_declared_again() {
    let mut session = session();
    let first = "const {a, b: [c]} = {a: 1, b: [2]}; let d = 3; async function f() { return 4 }\nclass K { v = 5 }";
    assert_eq!(run(&mut session, first), Ending::Returned(None));
    assert_eq!(run(&mut session, "[a, c, d, await f(), new K().v]"), returned("[1,2,3,4,5]"));
    assert_eq!(
        run(&mut session, "const a = 'x'; let d; const tools = 1; [a, d]"),
        returned(r#"["x",null]"#)
    );
    assert_eq!(run(&mut session, "await tools.echo([7])"), returned("[7]"));
}

#[test]
fn errors_point_at_the_line_that_was_written() {
    for (source, start) in [
        ("type A = {\n a: 1\n};\n\nconst x: any = null;\nx.y.z", "line 6: TypeError"),
        ("const xs = [{}];\nxs\n  .filter(x => x)\n  .map((x: any) => x.a.b)", "line 4: TypeError"),
        ("// note\n\nawait tools.fail({})", "line 3: ToolError: no"),
        ("1;\ntools.fail({});\n2", "line 2: ToolError: no"),
    ] {
        let ending = run(&mut session(), source);
        assert!(matches!(&ending, Ending::Threw(text) if text.starts_with(start)), "{ending:?}");
    }
    assert!(Script::compile("1;\nconst = 2").unwrap_err().starts_with("line 2: SyntaxError"));
    assert!(Script::compile("import fs from 'fs'").unwrap_err().contains("cannot import"));
}

#[test]
fn no_limit_can_be_caught_and_outlived() {
    for (source, limit) in [
        (
            "const a = []; try { for (;;) a.push('x'.repeat(1e5) + a.length) } catch { a.length = 0 }\n1",
            "memory",
        ),
        ("function f() { return f() + 1 }\nf()", "stack"),
        ("for (;;) try { console.log('x'.repeat(1000)) } catch {}", "output"),
        ("for (;;) tools.echo({})", "calls"),
        ("await new Promise(() => {})", "time"),
    ] {
        let ending = run(&mut session(), source);
        assert!(matches!(&ending, Ending::Killed(text) if text.contains(limit)), "{ending:?}");
    }
    for source in ["for (;;) { try { for (;;) {} } catch (e) {} }", "for (;;) await 1"] {
        assert_eq!(run_within(&mut session(), source, Duration::from_millis(50)), Ending::Stopped);
    }
}

#[test]
fn a_seed_and_the_readings_repeat_a_run() {
    let source = "const t = Date.now(); let n = 0; while (Date.now() < t + 3) n++; [n, new Date(), Math.random()]";
    let (mut first, mut second) = (session(), session());
    let ending = run(&mut first, source);
    second.feed_clock(&first.take_readings());
    assert_eq!(run(&mut second, source), ending);
}

#[test]
fn calls_are_found_unless_tools_is_shadowed() {
    let script = Script::compile("tools.a.b();\n(tools => tools.c())(1);\ntools['d']({})").unwrap();
    assert_eq!(script.calls(), [(vec!["a".into(), "b".into()], 1), (vec!["d".into()], 3)]);
}

#[test]
fn deep_nesting_does_not_crash_the_process() {
    assert!(Script::compile(&"(".repeat(50_000)).unwrap_err().contains("limit"));
    assert!(Script::compile(&format!("{}1", "!".repeat(99_000))).is_ok());
}

#[test]
fn types_follow_the_schema() {
    let pot = json!({"type": "object", "properties": {"litres": {"type": "number"}}});
    let input = json!({"$defs": {"Pot": pot}, "required": ["size"], "properties": {
        "size": {"enum": ["s", 2]}, "pots": {"type": "array", "items": {"anyOf": [{"$ref": "#/$defs/Pot"}, {"type": "null"}]}}}});
    assert_eq!(
        Function::new(vec!["my-farm".into(), "plant".into()], &input).signature(),
        r#"tools["my-farm"].plant(input: {size: "s" | 2; pots?: ({litres?: number} | null)[]}): Promise<any>"#
    );
}

fn schemas() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(json!({"$ref": "#"})),
        Just(json!({"type": ["array", "null"]})),
        ".{0,6}".prop_map(|text| json!({"enum": [text, -1], "description": format!("*/{text}")})),
    ];
    leaf.prop_recursive(4, 24, 3, |inner| {
        prop_oneof![
            (".{0,6}", inner.clone())
                .prop_map(|(name, field)| json!({"properties": {name: field}})),
            inner.clone().prop_map(|item| json!({"type": "array", "items": item})),
            prop::collection::vec(inner, 0..3).prop_map(|choices| json!({"anyOf": choices})),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(128)
    })]

    #[test]
    fn any_name_and_schema_give_valid_typescript(name in ".{0,6}", schema in schemas()) {
        let mut function = Function::new(vec![name.clone(), "new".into()], &schema);
        (function.description, function.output) = (&name, Some(&schema));
        let text = declarations(&[function]);
        prop_assert!(Script::compile(&text).is_ok(), "{text}");
    }
}

#[test]
fn many_open_angle_brackets_are_refused_and_many_comparisons_are_not() {
    for level in ["a<", "a<\n", "a<{b:c<d>;e:", "a<(b>c),"] {
        let refusal = Script::compile(&level.repeat(900)).unwrap_err();
        assert!(refusal.contains("200 open `<`"), "{level}: {refusal}");
    }
    for statement in ["x = a < b;", "if (a < b) f()\n", "x = new Map<a, Array<b>>()\n"] {
        Script::compile(&statement.repeat(900)).unwrap();
    }
}
