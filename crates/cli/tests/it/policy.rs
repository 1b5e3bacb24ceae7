//! Who decides: levels, rules and prices.

use crate::room::*;
use serde_json::{Value, json};

const SHOP: &str = "[tools.buy]\ncommand = ['echo', 'bought']\ncost = 'args.quantity * 95'\ninput_schema.properties.quantity = {}\n\
                    [tools.send]\ncommand = ['echo', 'sent']\n";

fn buy(quantity: Value) -> Value {
    call("buy", json!({"quantity": quantity}))
}

/// What the gate says about each call of one step, without running any.
fn rulings(room: &mut Room, settings: &str, calls: &[Value]) -> Vec<String> {
    room.settings(settings);
    room.script(&[calls.into()]);
    room.sh("yoke codec message --user go | cat - ../script.jsonl > t.jsonl; yoke gate < t.jsonl >> t.jsonl").exits(0);
    room.decided("decision")
}

#[test]
fn the_table_decides_by_level_and_effect() {
    let calls = [
        bash("ls | wc -l"),
        write("f", ""),
        bash("touch f"),
        buy(json!(1)),
        call("send", json!({})),
    ];
    let table = [
        ("suggest", ["allow", "suggest", "suggest", "suggest", "suggest"]),
        ("approve", ["allow", "ask", "ask", "ask", "ask"]),
        ("limit", ["allow", "allow", "allow", "allow", "ask"]),
        ("alone", ["allow", "allow", "allow", "allow", "allow"]),
    ];
    for (level, expected) in table {
        assert_eq!(
            rulings(
                &mut Room::new(),
                &format!("autonomy = '{level}'\nlimits.spend = 300\n{SHOP}"),
                &calls
            ),
            expected,
            "{level}"
        );
    }
    assert_eq!(rulings(&mut Room::new(), SHOP, &[buy(json!(1))]), ["ask"]);
}

#[test]
fn a_split_purchase_is_caught_and_no_approval_lifts_the_cap() {
    let mut room = Room::new();
    let settings =
        format!("autonomy = 'alone'\nlimits = {{ spend = 300, hard_cap = 500 }}\n{SHOP}");
    let three = vec![buy(json!(2)); 3];
    assert_eq!(rulings(&mut room, &settings, &three), ["allow", "ask", "ask"]);
    room.yoke(&["approve", "--all"]).exits(0);
    room.sh("yoke act < t.jsonl >> t.jsonl").exits(0);
    assert_eq!(room.results()[..2], ["bought", "bought"]);
    has(&room.results()[2], "hard cap");
    room.script(&[buy(json!(2)), say("one"), buy(json!(2))]);
    room.run(&[]).exits(0);
    room.run(&["again"]).exits(4);
}

#[test]
fn what_cannot_be_evaluated_asks() {
    let settings = format!("autonomy = 'alone'\n{SHOP}");
    assert_eq!(
        rulings(&mut Room::new(), &settings, &[buy(json!("two")), buy(json!(-1)), buy(json!(1.5))]),
        ["ask", "ask", "allow"]
    );
    for then in ["deny", "ask", "allow"] {
        let rule = format!("{settings}[[rules]]\nwhen = 'args.missing > 1'\nthen = '{then}'");
        assert_eq!(rulings(&mut Room::new(), &rule, &[buy(json!(1))]), ["ask"]);
    }
    let rule = format!("{settings}[[rules]]\nwhen = 'cost > 100'\nthen = 'deny'");
    assert_eq!(
        rulings(&mut Room::new(), &rule, &[buy(json!(1)), buy(json!(2))]),
        ["allow", "deny"]
    );
}

#[test]
fn every_part_of_a_shell_command_is_judged() {
    let rule = |command: &str, then: &str| {
        format!("[[rules]]\ntool = 'bash'\ncommand = '{command}'\nthen = '{then}'\n")
    };
    let rules = [
        rule("echo *", "allow"),
        rule("make *", "allow"),
        rule("rm *", "deny"),
        rule("git push *", "deny"),
    ]
    .concat();
    let denied = [
        "echo hi; rm keep",
        "(rm keep)",
        "echo hi\nrm keep",
        "echo hi || rm keep",
        "echo hi & rm keep",
        "echo `rm keep`",
        "X=1 rm keep",
        "sh -c 'rm keep'",
        "bash -lc \"sh -c 'rm keep'\"",
        "/bin/rm keep",
        "r\\m keep",
        "'r'm keep",
        "env -i rm keep",
        "ls | xargs rm",
        "find . -exec rm {} +",
        "eval rm keep",
        "cat <(rm keep)",
        "f() { rm keep; }; f",
        "git push",
        "git -C . push origin",
        "git >log push",
        "cat <<E\n$(rm keep)\nE",
        "if true; then rm keep; fi",
        "timeout 5 rm keep",
    ];
    let unclear = [
        "$X keep",
        "git $X",
        "echo rm keep | sh",
        "eval \"$X\"",
        "r\\\nm keep",
        "echo 'open",
        "cat <<E\n`rm keep`\nE",
        "sudo $X",
    ];
    let unmatched = [
        "echo hi && touch marker",
        "echo $(touch marker)",
        "echo hi > keep",
        "PATH=. make",
        "./make",
        "sort -o f f",
    ];
    let allowed = [
        "echo \"a; rm b\"",
        "echo a && echo b",
        "make test 2>&1 | tail -n 3",
        "git diff > /dev/null",
    ];
    let mut room = Room::new();
    for (level, commands, ruling) in [
        ("alone", &denied[..], "deny"),
        ("alone", &unclear, "ask"),
        ("approve", &unmatched, "ask"),
        ("approve", &allowed, "allow"),
    ] {
        let found = rulings(
            &mut room,
            &format!("autonomy = '{level}'\n{rules}"),
            &Vec::from_iter(commands.iter().map(|command| bash(command))),
        );
        assert_eq!(
            Vec::from_iter(commands.iter().zip(&found).filter(|(_, found)| *found != ruling)),
            [],
            "all should be {ruling}"
        );
    }
}

#[test]
fn paths_are_judged_after_links_are_resolved() {
    let mut room = Room::new();
    room.sh("mkdir private docs real; ln -s private shortcut; ln -s ../src docs/escape; ln -s real vault").exits(0);
    let rules = "autonomy = 'approve'\n[[rules]]\npath = 'private/**'\nthen = 'deny'\n[[rules]]\npath = 'vault/*'\nthen = 'deny'\n\
                 [[rules]]\ntool = 'write'\npath = 'docs/**'\nthen = 'allow'";
    let calls = [
        write("shortcut/f", ""),
        write("docs/../private/f", ""),
        bash("cd shortcut && cat < f"),
        write("vault/f", ""),
        write("docs/escape/f", ""),
        write("docs/f", ""),
    ];
    assert_eq!(rulings(&mut room, rules, &calls), ["deny", "deny", "deny", "deny", "ask", "allow"]);
    room.sh("head -n 2 t.jsonl | yoke gate --explain")
        .exits(0)
        .says("deny by policy [deny * path `private/**`]");
}

#[test]
fn the_cinema_refuses_twenty_tickets_and_buys_two() {
    let room = Room::new();
    let run = room.sh(&format!(
        "cd {} && yoke run --config yoke.toml --transcript {} 'Two tickets.'",
        example("cinema"),
        room.name("t.jsonl")
    ));
    has(&run.exits(0).out, r#""quantity": 2, "total": 190"#);
    assert_eq!(room.yoke(&["status", "--json", "t.jsonl"]).json()["used"]["steps"], 4);
    let audit = room.yoke(&["show", "--calls", "--json", "t.jsonl"]).json();
    let row = |n: usize| {
        json!([
            audit[n]["decision"],
            audit[n]["by"],
            audit[n]["rule"],
            audit[n]["cost"],
            audit[n]["outcome"]
        ])
    };
    assert_eq!(row(1), json!(["deny", "approver", "limits.spend", 1900.0, "not run"]));
    assert_eq!(row(2), json!(["allow", "policy", "autonomy limit", 190.0, "ok"]));
    has(&room.yoke(&["show", "--calls", "t.jsonl"]).out, "limits.spend");
}

#[test]
fn a_call_that_never_ran_gives_its_price_back() {
    let mut room = Room::new();
    room.settings(&format!("limits = {{ spend = 300, hard_cap = 300 }}\n{SHOP}"));
    room.script(&[json!([call("send", json!({})), buy(json!(2))]), buy(json!(2)), say("done")]);
    room.run(&[]).exits(4);
    room.run(&["only buy"]).exits(0);
    assert_eq!(room.results()[2], "bought");
}
