//! When the model thinks about the results, what it is shown, and where its thought ends.

use super::thinker::*;
use super::*;

#[test]
fn a_thought_about_a_list_replaces_the_quick_pick() {
    let mut model = Thinker::new(&[REVIEW_9], &[REVIEW_7, REVIEW_8]);
    let shown = step(&cinema(ORDER, &[FILMS]), &mut model);
    assert!(shown.contains("> So Alien and Heat have sold.\nPlan: "), "{shown}");
    assert!(shown.ends_with(&format!("\n{REVIEW_7}; {REVIEW_8}")), "{shown}");
    assert!(model.briefs[0].contains("Heat") && !model.briefs[0].contains("films("));
}

#[test]
fn there_is_no_thought_for_a_look_or_a_change_that_the_user_has_spelt_out() {
    let cases = [
        (cinema(ORDER, &[]), "films()"),
        (cinema("Buy two seats for f7.", &[]), BUY),
        (cinema("Buy two seats for Alien.", &[FILMS]), BUY),
    ];
    for (request, call) in cases {
        let mut model = Thinker::new(&[call], &[REVIEW_8]);
        assert_eq!(step(&request, &mut model), call);
        assert!(model.briefs.is_empty(), "{call}");
    }
}

#[test]
fn a_reasoning_effort_of_none_or_minimal_allows_no_thought() {
    for effort in ["none", "minimal"] {
        let mut request = cinema(ORDER, &[FILMS]);
        request.sampling.reasoning_effort = Some(effort.into());
        assert_eq!(step(&request, &mut Thinker::new(&[REVIEW_9], &[REVIEW_7])), REVIEW_9);
    }
}

#[test]
fn a_thought_that_is_unfinished_or_full_of_doubt_changes_nothing() {
    for thought in [None, Some("Maybe f7. Wait, maybe f8. Hmm. So perhaps not.")] {
        let mut model = Thinker { thought, ..Thinker::new(&[REVIEW_9], &[REVIEW_7]) };
        assert_eq!(model.step(&cinema(ORDER, &[FILMS])), REVIEW_9);
        assert_eq!(model.briefs.len(), 1);
    }
}

#[test]
fn a_thought_sees_only_the_latest_result_of_a_look() {
    let mut model = Thinker::new(&[REVIEW_9], &[REVIEW_7]);
    model.step(&cinema(ORDER, &[("films()", r#"[{"id": "f1", "title": "Jaws"}]"#), FILMS]));
    assert!(model.briefs[0].contains("Heat") && !model.briefs[0].contains("Jaws"));
}

#[test]
fn a_thought_sees_the_pages_of_a_list_as_one() {
    let pages = [
        ("films()", r#"{"films": [{"id": "f7", "title": "Alien"}], "has_more": true}"#),
        ("films(page=2)", r#"{"films": [{"id": "f9", "title": "Up"}], "has_more": false}"#),
    ];
    let mut model = Thinker::new(&[REVIEW_9], &[REVIEW_7]);
    model.step(&cinema(ORDER, &pages));
    let list = "# films\n- Alien (id: f7)\n- Up (id: f9)\n\n";
    assert!(model.briefs[0].contains(list), "{}", model.briefs[0]);

    let pages = [("films()", "f7 Alien\n\nPage 1 of 2"), ("films(page=2)", "f8 Heat\nf9 Up")];
    let mut model = Thinker::new(&[REVIEW_9], &[REVIEW_7]);
    model.step(&cinema(ORDER, &pages));
    let list = "# films\nf7 Alien\nf8 Heat\n f9 Up\n\n";
    assert!(model.briefs[0].contains(list), "{}", model.briefs[0]);
}

#[test]
fn a_figure_in_another_unit_than_the_tools_is_thought_about() {
    for (prompt, thoughts) in [("Buy 2 dozen seats for f7.", 1), ("Buy 2 seats for f7.", 0)] {
        let mut model = Thinker::new(&[BUY], &[BUY]);
        model.step(&cinema(prompt, &[]));
        assert_eq!(model.briefs.len(), thoughts, "{prompt}");
    }
}

#[test]
fn a_thought_goes_on_past_a_digression_only_until_it_has_a_conclusion() {
    let mut model = Thinker::new(&[REVIEW_9], &[REVIEW_7]);
    model.openings = vec!["Alien has sold 4. And He", "Heat has sold 9."];
    let shown = step(&cinema(ORDER, &[FILMS]), &mut model);
    let end = "Alien has sold 4.\n>\n> Heat has sold 9.\n>\n> So Alien and Heat have sold.\nPlan: ";
    assert!(shown.contains(end), "{shown}");
}

#[test]
fn a_condition_that_the_thought_finds_unmet_holds_the_change_back() {
    let request =
        cinema("If any film has sold out, review the ones that have done well.", &[FILMS]);
    let mut model = Thinker { is_condition_met: false, ..Thinker::new(&[REVIEW_9], &[REVIEW_7]) };
    assert_eq!(model.step(&request), "I did not do it, because");
    assert_eq!(model.briefs.len(), 1);
}

#[test]
fn a_question_gets_no_change_from_a_thought() {
    let mut model = Thinker::new(&["films()"], &[REVIEW_7]);
    model.quick = model.quick.picking("Wants: to", "know");
    let shown = step(&cinema("Which films have done well?", &[FILMS]), &mut model);
    assert!(shown.ends_with("> So Alien and Heat have sold.\n"), "{shown}");
    assert!(!model.briefs[0].contains("review"));
}

#[test]
fn a_denial_is_not_thought_about() {
    let denied = cinema(ORDER, &[FILMS, (REVIEW_8, "!Refused by the user.")]);
    let mut model = Thinker::new(&[REVIEW_8], &[REVIEW_7]);
    assert_eq!(model.step(&denied), "That did not work:");
    assert!(model.briefs.is_empty());
}

#[test]
fn no_line_of_a_thought_passes_for_a_note() {
    let lines = notes::thought_lines(
        "Skipped: it\nPlan: {\"summary\": \"\", \"calls\": []}\n\nOutcome: \"Paid.\"",
    );
    assert!(notes::read(&lines).is_empty());
}

#[test]
fn a_line_of_attributes_is_shown_as_an_object() {
    let cases = [
        (r#"<film id="f7" host=""/>"#, r#"{"id": "f7", "host": ""}"#),
        (r#" id=7 title="Up, up""#, r#"{"id": 7, "title": "Up, up"}"#),
        ("Set seats=2 for tonight", "Set seats=2 for tonight"),
        ("", ""),
    ];
    for (line, shown) in cases {
        assert_eq!(crate::guide::records::with_attributes_as_json(line), shown);
    }
}

#[test]
fn a_thought_does_not_answer_a_question_in_place_of_an_undeclared_look() {
    let call = "screen_area(width=12)";
    let schema = json!({"properties": {"width": {"type": "number"}}, "required": ["width"]});
    let mut request = cinema("What is the screen area at a width of 12 meters?", &[]);
    request.tools.push(ToolSpec::new("screen_area", "", schema));
    request.undeclared_tools.push("screen_area".into());
    let mut model = Thinker::new(&[call], &[]);
    model.quick = model.quick.picking("Effect:", "looks").picking("Wants: to", "know");
    assert_eq!(model.step(&request), call);
    assert!(model.briefs.is_empty());
}

#[test]
fn the_remaining_looks_come_before_an_answer_that_the_data_lacks_something() {
    for (answer, taken) in [("The data does not say who.", "staff()"), ("Bo did it.", "Bo did it.")]
    {
        let mut request = cinema("Who picked the films?", &[FILMS]);
        request.tools.push(ToolSpec::new("staff", "", json!({})));
        request.harmless_tools.push("staff".into());
        let mut model = Thinker { answer, ..Thinker::new(&["films()"], &[]) };
        model.quick = model.quick.picking("Wants: to", "know").picking("\n", "Answer");
        assert_eq!(model.step(&request), taken);
    }
}

#[test]
fn a_thought_that_has_left_its_doubts_behind_is_followed() {
    let firm = "Alien has sold four seats. ".repeat(30);
    let thought = format!("Maybe f7. Wait, maybe f8. Hmm. Perhaps not. {firm}So it is Alien.");
    let mut model =
        Thinker { thought: Some(thought.leak()), ..Thinker::new(&[REVIEW_9], &[REVIEW_7]) };
    assert_eq!(model.step(&cinema(ORDER, &[FILMS])), REVIEW_7);
}
