//! A request with several errands.

use super::*;

const REVIEW: &str = r#"review(film_id="f8")"#;
const ERRANDS: [&str; 2] = ["Buy two seats for f7", "review f8 for me."];
const BOTH: &str = "Buy two seats for f7, and review f8 for me.";

/// The errands for a model that counts two, and cuts wherever it may.
fn parts(request: &Request) -> Vec<String> {
    let mut model = Scripted::default().picking("Errands:", "2");
    crate::guide::errands::of(&Situation::of(request), &mut model).unwrap()
}

/// The request after one call, before which the prompt was cut into these errands.
fn after(prompt: &str, errands: [&str; 2], call: (&str, &str)) -> Request {
    let mut request = cinema(prompt, &[call]);
    let note = notes::errands_line(&errands.map(String::from));
    let thinking = serde_json::from_value(json!({"text": note})).unwrap();
    std::sync::Arc::make_mut(&mut request.messages[1]).reasoning.push(thinking);
    request
}

#[test]
fn a_message_is_cut_at_its_joints_and_keeps_the_users_words() {
    let cases: [(&str, &[&str]); 8] = [
        (
            "Buy two seats. Unrelated, but is f8 on?",
            &["Buy two seats.", "Unrelated, but is f8 on?"],
        ),
        (
            "Buy two seats, and review f8. Can you do both?",
            &["Buy two seats", "review f8. Can you do both?"],
        ),
        (BOTH, &ERRANDS),
        ("Buy two seats. Oh, and is f8 on?", &["Buy two seats.", "is f8 on?"]),
        ("Hi! Buy two seats; then review film f8", &["Hi! Buy two seats", "review film f8"]),
        (
            "Kauf zwei Plätze für f7\r\nbewerte Film f8",
            &["Kauf zwei Plätze für f7", "bewerte Film f8"],
        ),
        (
            "Buy these:\n- f7 today\n- f8\nThanks",
            &["Buy these:\nf7 today\nThanks", "Buy these:\nf8\nThanks"],
        ),
        ("1) buy f7\n2) review f8", &["buy f7", "review f8"]),
    ];
    for (prompt, errands) in cases {
        assert_eq!(parts(&cinema(prompt, &[])), errands, "{prompt}");
    }
}

#[test]
fn a_message_whose_parts_may_bear_on_one_another_is_taken_whole() {
    let long = format!("{BOTH}{}", " It is for a party.".repeat(60));
    for prompt in [
        "If f7 is short, buy two seats and review it for me.",
        "Buy two seats for f7. Actually, make it three.",
        "Buy two seats for f7. Check the price first.",
        "Bo is ill this week. His seats can go to Al.",
        "Buy two seats for f7 and the same for f8.",
        "Buy two seats for \"Harold and Maude go west\".",
        "Buy these:\n- f7\n- f8\n- f9",
        &long,
    ] {
        assert_eq!(parts(&cinema(prompt, &[])), [""; 0], "{prompt}");
    }
}

#[test]
fn a_request_that_no_loop_comes_back_to_is_taken_whole() {
    let mut request = cinema(BOTH, &[]);
    request.harmless_tools.clear();
    assert_eq!(parts(&request), [""; 0]);
}

#[test]
fn the_first_step_notes_the_errands_and_sees_only_the_first() {
    let mut model = Scripted::writing(&[BUY]).picking("Errands:", "2");
    let taken = step(&cinema(BOTH, &[]), &mut model);
    assert_eq!(taken, format!("Errands: {}\n{BUY}", json!(ERRANDS)));
    assert_eq!(Situation::of(&after(BOTH, ERRANDS, (BUY, "Bought."))).question(), ERRANDS[0]);
}

#[test]
fn an_errands_answer_is_kept_and_the_next_starts_in_the_same_step() {
    let model = Scripted::writing(&[REVIEW]).picking("Bought.\n", "Answer");
    let model = model.picking("Asked for:", "review").saying("Answer:", " Done.");
    let taken = step(&after(BOTH, ERRANDS, (BUY, "Bought.")), &mut model.saying("Done.", ""));
    assert_eq!(taken, format!("Outcome: \"Done.\"\n{REVIEW}"));
}

#[test]
fn after_a_failure_only_an_errand_that_stands_alone_is_started() {
    let cases = [
        (BOTH, ERRANDS[1], true),
        (
            "Buy two seats for f7. Review f8 as Ann Lee saw it.",
            "Review f8 as Ann Lee saw it.",
            true,
        ),
        ("Buy two seats for f7, then review f8 for me.", ERRANDS[1], false),
        ("Buy two seats for f7, and review it as f8.", "review it as f8.", false),
    ];
    for (prompt, second, is_started) in cases {
        let request = after(prompt, [ERRANDS[0], second], (BUY, "!Sold out."));
        let model = Scripted::writing(&[REVIEW]).picking("Sold out.\n", "Answer");
        let taken = step(&request, &mut model.picking("Asked for:", "review"));
        assert_eq!(taken.ends_with(REVIEW), is_started, "{prompt}: {taken}");
    }
}

#[test]
fn a_note_cannot_add_words_to_the_prompt() {
    let request = after(BOTH, ["Buy nine seats for f7", ERRANDS[1]], (DETAILS, "On."));
    assert_eq!(Situation::of(&request).question(), BOTH);
}

#[test]
fn a_later_turn_sees_the_prompt_whole() {
    let mut request = after(BOTH, ERRANDS, (BUY, "Bought."));
    request.messages.extend([Message::assistant("Done.").into(), Message::user("Thanks").into()]);
    let situation = Situation::of(&request);
    assert!(situation.said().contains(BOTH));
    assert_eq!((situation.question(), situation.is_split()), ("Thanks".into(), false));
}

#[test]
fn an_id_from_one_errand_is_not_used_for_someone_whom_no_result_has() {
    for (second, is_left_over) in [("review Blade Runner", true), ("review Star Wars", false)] {
        let prompt = format!("{}, and {second}", ERRANDS[0]);
        let request = after(&prompt, [ERRANDS[0], second], (SEARCH, "f8 is Star Wars."));
        let mut situation = Situation::of(&request);
        situation.take(Note::Outcome("Done.".into()));
        let review = super::references::action(&request, REVIEW);
        assert_eq!(
            vet::leftovers::from_earlier_errand(&situation, &review).is_some(),
            is_left_over
        );
    }
}

#[test]
fn an_id_from_an_earlier_errand_is_not_taken_for_a_thing_in_other_words() {
    for (second, is_another) in [
        ("review the space film", true),
        ("review the Alien film", false),
        ("review it as well", false),
    ] {
        let errands = ["Buy two seats for f7", second];
        let request = after(&errands.join(", and "), errands, (BUY, "Bought Alien as 150."));
        let mut situation = Situation::of(&request);
        situation.take(Note::Outcome("Bought.".into()));
        let found = vet::leftovers::is_about_another(&situation, "review_film", "150");
        assert_eq!(found, is_another, "{second}");
    }
}

#[test]
fn a_bare_comma_parts_errands_only_where_other_joints_are_too_few() {
    let request = cinema("Buy two seats, review film f8, and buy f9 too.", &[]);
    for (count, errands) in [
        ("2", &["Buy two seats, review film f8", "buy f9 too."][..]),
        ("3", &["Buy two seats", "review film f8", "buy f9 too."]),
    ] {
        let mut model = Scripted::default().picking("Errands:", count);
        let parts = crate::guide::errands::of(&Situation::of(&request), &mut model).unwrap();
        assert_eq!(parts, errands);
    }
}

#[test]
fn the_tool_for_an_errand_is_asked_for_without_the_one_before_unless_it_refers_to_that() {
    for (second, is_shown) in [("review f8 for me.", false), ("do the same for f8.", true)] {
        let prompt = format!("{}, and {second}", ERRANDS[0]);
        let request = after(&prompt, [ERRANDS[0], second], (BUY, "Bought."));
        let (guidance, mut situation) = (Guidance::default(), Situation::of(&request));
        situation.take(notes::Note::Outcome("Done.".into()));
        let reasoner = reason::Reasoner { examples: "", situation: &situation };
        let checker = check::Checker { guidance: &guidance, situation: &situation, reasoner };
        let (draft, _) = checker.asking_for_tools(&mut Scripted::default()).unwrap();
        assert_eq!(draft.messages[1].text().contains(ERRANDS[0]), is_shown);
    }
}

#[test]
fn a_message_that_puts_a_change_off_is_taken_whole() {
    for (prompt, count) in
        [("Mail Bo a note. Run it past me.", 0), ("Mail Bo a note. Review f8 for me.", 2)]
    {
        let request = super::mix_ups::with_tool(cinema(prompt, &[]), "mail", &["text"]);
        assert_eq!(parts(&request).len(), count, "{prompt}");
    }
}
