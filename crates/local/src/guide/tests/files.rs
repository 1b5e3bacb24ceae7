//! Changes to files, with the built-in tools.

use super::*;
use yoke_model::Choices;

const READ: &str = r#"read(path="pets.csv")"#;
const PETS: &str = "name,age\nRex,3\nTom,5\n";
const ADD: &str = "Add Pip, aged 1, to pets.csv.";
const ADDED: &str = r#"edit(path="pets.csv", old="Tom,5\n", new="Tom,5\nPip,1\n")"#;
const BLIND_EDIT: &str = r#"edit(path="pets.csv", old="Tom,5", new="Pip,1")"#;
const OVERWRITE: &str = r#"write(path="pets.csv", content="Pip,1")"#;

pub fn folder(prompt: &str, calls: &[(&str, &str)]) -> Request {
    let tool = |name: &str, parameters: &[&str]| {
        let text = |name: &&str| (name.to_string(), json!({"type": "string"}));
        let properties = serde_json::Map::from_iter(parameters.iter().map(text));
        ToolSpec::new(name, "", json!({"properties": properties, "required": parameters}))
    };
    let mut request = cinema(prompt, calls);
    request.tools = vec![
        tool("read", &["path"]),
        tool("write", &["path", "content"]),
        tool("edit", &["path", "old", "new"]),
        tool("bash", &["command"]),
    ];
    request.harmless_tools = vec!["read".into()];
    let files = Vec::from(
        ["pets.csv", "./pets.csv", "old/pets.csv", "vet", "vet/notes.txt"].map(String::from),
    );
    request.choices = ["read", "edit"].map(|tool| Choices::new(tool, "path", files.clone())).into();
    request
}

/// A model that would make this call, and copies the file so.
fn copying(call: &'static str, copy: &'static str) -> Scripted {
    Scripted::writing(&[call]).saying("write(path=\"", "pets.csv").saying("```\n", copy)
}

#[test]
fn whatever_tool_the_model_takes_a_file_is_read_and_then_edited() {
    let commands = [
        r#"bash(command="echo 'Pip,1' > ./pets.csv")"#,
        r#"bash(command="sed -i 's/Tom,5/Pip,1/' pets.csv")"#,
    ];
    for call in [BLIND_EDIT, OVERWRITE].into_iter().chain(commands) {
        let mut model = copying(call, "name,age\nRex,3\nPip,1");
        assert_eq!(step(&folder(ADD, &[]), &mut model), READ, "{call}");
        assert_eq!(step(&folder(ADD, &[(READ, PETS)]), &mut model), ADDED, "{call}");
    }
}

#[test]
fn a_new_file_and_a_programs_output_are_not_revised() {
    let create = r#"write(path="new.csv", content="Pip,1")"#;
    let mut model = Scripted::writing(&[create]).saying("write(path=\"", "new.csv");
    assert_eq!(step(&folder("Write Pip,1 to new.csv.", &[]), &mut model), create);
    let export = r#"bash(command="./export > pets.csv")"#;
    let mut model = Scripted::writing(&[export]).picking("Asked for:", "bash");
    assert_eq!(step(&folder("Run ./export into pets.csv.", &[]), &mut model), export);
}

#[test]
fn a_file_that_may_hold_the_new_text_is_read_too() {
    let request = folder("Add the pet in notes.txt to pets.csv.", &[]);
    let reads = step(&request, &mut copying(BLIND_EDIT, ""));
    assert_eq!(reads, format!(r#"{READ}; read(path="vet/notes.txt")"#));
}

#[test]
fn a_file_is_read_again_after_a_command() {
    let request = folder(ADD, &[(READ, PETS), (r#"bash(command="./export")"#, "Done.")]);
    assert_eq!(step(&request, &mut copying(BLIND_EDIT, "")), READ);
}

#[test]
fn a_file_as_windows_saves_it_gets_the_same_edit() {
    let request = folder(ADD, &[(READ, "\u{feff}name,age\r\nRex,3\r\nTom,5\r\n")]);
    assert_eq!(step(&request, &mut copying(BLIND_EDIT, "name,age\nRex,3\nTom,5\nPip,1")), ADDED);
}

#[test]
fn a_file_is_changed_once_even_if_that_was_refused() {
    for result in ["Replaced 1 place in pets.csv.", "!The user has refused this call."] {
        let request = folder(ADD, &[(READ, PETS), (ADDED, result)]);
        for call in [BLIND_EDIT, OVERWRITE] {
            let taken = step(&request, &mut copying(call, "Pip,1"));
            assert!(!taken.contains("path="), "{taken}");
        }
    }
}

#[test]
fn a_file_stays_as_it_is_for_a_question_a_false_condition_or_a_copy_that_is_cut_short() {
    let model = || copying(BLIND_EDIT, "name,age\nRex,3\nTom,5\nPip,1");
    let cases = [
        ("Is Pip in pets.csv?", model().picking("Wants: to", "know")),
        ("Add Pip to pets.csv if Rex is old.", model().picking("claim is:", "false")),
        ("Add up the ages in pets.csv.", model()),
        (ADD, Scripted::writing(&[BLIND_EDIT])),
    ];
    for (prompt, mut model) in cases {
        let taken = step(&folder(prompt, &[(READ, PETS)]), &mut model);
        assert!(!taken.contains("new="), "{taken}");
    }
}

#[test]
fn a_file_that_was_read_in_part_is_not_overwritten() {
    let page = "name,age\nTom,5\n[Lines 1-2. For more, read with offset 3.]";
    let taken = step(&folder(ADD, &[(READ, page)]), &mut copying(OVERWRITE, "Pip,1"));
    assert!(!taken.contains("path="), "{taken}");
}

#[test]
fn a_file_is_not_removed_in_place_of_a_line() {
    let removal = r#"bash(command="rm pets.csv")"#;
    let model = || copying(removal, "name,age\nRex,3").picking("Asked for:", "bash");
    let after = |prompt| step(&folder(prompt, &[(READ, PETS)]), &mut model());
    assert_eq!(after("Take Tom off pets.csv."), r#"edit(path="pets.csv", old="Tom,5\n", new="")"#);
    assert_eq!(after("Delete pets.csv."), removal);
    assert_eq!(after("Get rid of pets.csv."), removal);
}

#[test]
fn each_of_two_files_that_are_listed_together_is_changed() {
    let next = |prompt| {
        let request = folder(prompt, &[(READ, PETS), (ADDED, "Replaced 1 place in pets.csv.")]);
        step(&request, &mut Scripted::default().picking("\n", "Answer"))
    };
    assert_eq!(next("Add Pip to pets.csv and notes.txt."), r#"read(path="vet/notes.txt")"#);
    assert_eq!(next("Add Pip to pets.csv, notes.txt has his age."), "So it is.");
    assert_eq!(next("Add the pet in notes.txt to pets.csv."), "So it is.");
}

#[test]
fn the_answer_admits_a_copy_that_is_the_same_or_breaks_json() {
    for (text, copy) in [(PETS, "name,age\nRex,3\nTom,5"), ("[\n1\n]\n", "[\n1\n2\n]")] {
        let taken = step(&folder(ADD, &[(READ, text)]), &mut copying(BLIND_EDIT, copy));
        assert_eq!(taken, "I have not changed pets.csv.");
    }
}

#[test]
fn the_file_that_the_user_names_is_changed_and_not_its_namesake() {
    let elsewhere = r#"edit(path="old/pets.csv", old="Tom,5", new="Pip,1")"#;
    let request = folder("Add Pip, aged 1, to ./pets.csv.", &[(READ, PETS)]);
    assert_eq!(step(&request, &mut copying(elsewhere, "name,age\nRex,3\nPip,1")), ADDED);
}

#[test]
fn a_command_that_fails_does_not_bring_an_addition_about_again() {
    let calls = [(READ, PETS), (ADDED, "Replaced."), (r#"bash(command="./check")"#, "!Failed.")];
    let after = |prompt| step(&folder(prompt, &calls), &mut copying(BLIND_EDIT, ""));
    assert_eq!(after("Add Pip to pets.csv, and run ./check."), "That did not work:");
    assert_eq!(after("Fix pets.csv so that ./check passes."), READ);
}

#[test]
fn what_no_revision_can_do_is_left_to_the_models_own_call() {
    let long = "Tom,5\n".repeat(99);
    let cases = [
        ("Rename Tom to Tim in pets.csv.", r#"bash(command="sed -i 's/Tom/Tim/' pets.csv")"#),
        ("Overwrite pets.csv with Pip,1.", OVERWRITE),
        ("Run that.", r#"bash(command="sed -i 's/a/b/' x && cat pets.csv")"#),
    ];
    for (prompt, call) in cases {
        let mut model = copying(call, "").picking("Asked for:", &call[..4]);
        assert_eq!(step(&folder(prompt, &[(READ, &long)]), &mut model), call);
    }
}

#[test]
fn a_file_that_is_to_be_renamed_or_copied_from_is_not_revised() {
    let cases = [
        ("Rename pets.csv to zoo.csv.", r#"bash(command="mv pets.csv zoo.csv")"#),
        ("Save Tom from pets.csv in cat.txt.", r#"write(path="cat.txt", content="Tom")"#),
    ];
    for (prompt, call) in cases {
        let model = Scripted::writing(&[BLIND_EDIT, call]).picking("Asked for:", &call[..4]);
        let mut model = model.saying("write(path=\"", "cat.txt").saying("```\n", "Tom");
        assert_eq!(step(&folder(prompt, &[(READ, PETS)]), &mut model), call);
    }
}

#[test]
fn no_other_file_is_changed_in_place_of_one_that_is_not_there() {
    let absent = "I did not find cats.csv, so I have not changed anything.";
    let cases = [
        ("Change Tom to 6 in cats.csv.", absent),
        ("Add Pip to cats.csv", absent),
        ("Remove Tom from ./cats.csv.", absent),
        ("Change the owner to cats.csv in the pet list.", READ),
        ("Fix example.com in the pet list.", READ),
        ("Add Pip from cats.csv to pets.csv.", READ),
    ];
    for (prompt, taken) in cases {
        assert_eq!(step(&folder(prompt, &[]), &mut copying(BLIND_EDIT, "")), taken, "{prompt}");
    }
}

#[test]
fn no_file_is_read_for_a_request_that_takes_only_words() {
    let cases = [
        ("Write a poem.", "words", "So it is."),
        ("How old is Tom?", "computer", READ),
        ("Write a poem about pets.csv.", "words", READ),
        ("Write a poem about this project.", "words", READ),
    ];
    for (prompt, need, taken) in cases {
        let mut model = Scripted::writing(&[READ]).picking("Needs:", need);
        assert_eq!(step(&folder(prompt, &[]), &mut model), taken, "{prompt}");
    }
}

#[test]
fn a_question_about_the_project_is_not_answered_from_the_names_of_its_files() {
    for (prompt, taken) in
        [("What is this project for?", READ), ("What is a project?", "So it is.")]
    {
        let mut model = Scripted::writing(&[READ]).picking(" So", "ask");
        model.habits.push(("", vec!["Answer:"]));
        assert_eq!(step(&folder(prompt, &[]), &mut model), taken, "{prompt}");
    }
}
