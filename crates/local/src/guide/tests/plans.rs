//! The plan that a thought leads to: which calls it keeps, and how they are carried out.

use super::thinker::*;
use super::*;
use crate::guide::notes::Plan;
use crate::guide::thinking::summary;

/// The request, with a plan in the thinking of the step after the first.
fn with_plan(prompt: &str, plan: &[&str], calls: &[(&str, &str)]) -> Request {
    let mut request = cinema(prompt, calls);
    let action = |call: &&str| {
        let (name, arguments) = call.split_once('(').unwrap();
        let tool = request.tools.iter().find(|tool| tool.name == name).unwrap();
        Action::parse(tool, arguments).unwrap().0
    };
    let calls = plan.iter().map(action).collect();
    let line = notes::plan_line(&Plan { summary: "Do it.".into(), calls });
    let thinking = serde_json::from_value(json!({"text": line})).unwrap();
    std::sync::Arc::make_mut(&mut request.messages[3]).reasoning.push(thinking);
    request
}

#[test]
fn a_planned_call_needs_a_real_id_that_the_summary_has() {
    let request = cinema(ORDER, &[FILMS]);
    assert_eq!(Thinker::new(&[REVIEW_9], &[r#"review(film_id="f70")"#]).step(&request), REVIEW_9);
    assert_eq!(Thinker::new(&[REVIEW_8], &[REVIEW_7, REVIEW_9]).step(&request), REVIEW_7);
}

#[test]
fn a_plan_passes_over_one_stray_call_and_ends_at_a_repeat() {
    let cases = [
        (&[REVIEW_7, REVIEW_9, REVIEW_8][..], format!("{REVIEW_7}; {REVIEW_8}")),
        (&[REVIEW_7, REVIEW_9, REVIEW_9, REVIEW_8], REVIEW_7.into()),
        (&[REVIEW_7, REVIEW_9, BUY], REVIEW_7.into()),
        (&[REVIEW_9, BUY], REVIEW_9.into()),
        (&[REVIEW_7, REVIEW_7, REVIEW_8], REVIEW_7.into()),
    ];
    for (planned, taken) in cases {
        assert_eq!(Thinker::new(&[REVIEW_9], planned).step(&cinema(ORDER, &[FILMS])), taken);
    }
}

#[test]
fn a_plan_of_over_twelve_calls_is_dropped_whole() {
    for (count, is_kept) in [(12, true), (13, false)] {
        let ids = Vec::from_iter((0..count).map(|number| format!("f{}", 20 + number)));
        let films = json!(Vec::from_iter(ids.iter().map(|id| json!({"id": id, "sold": 5}))));
        let reviews = ids.iter().map(|id| &*format!(r#"review(film_id="{id}")"#).leak());
        let reviews = Vec::from_iter(reviews);
        let summary = format!(" Review {}.", ids.join(", ")).leak();
        let mut model = Thinker { summary, ..Thinker::new(&reviews[..1], &reviews) };
        let request =
            cinema("Review the films that have done well.", &[("films()", &films.to_string())]);
        let shown = step(&request, &mut model);
        assert_eq!(model.briefs.len(), 1);
        assert_eq!(shown.contains("Plan: "), is_kept, "{shown}");
        assert_eq!(shown.ends_with(&reviews.join("; ")), is_kept, "{shown}");
    }
}

#[test]
fn a_plan_is_dropped_if_the_user_plainly_wants_another_tool() {
    let request = cinema("Rate the film that has done best.", &[FILMS]);
    let mut model = Thinker::new(&[REVIEW_8], &[BUY]);
    model.quick = model.quick.picking("Asked for:", "review");
    assert_eq!(model.step(&request), REVIEW_8);
    assert_eq!(model.briefs.len(), 1);
}

#[test]
fn a_plan_keeps_a_further_tool_only_if_the_user_may_want_it() {
    for (prompt, is_kept) in
        [("Rate the best film.", false), ("Rate the best film and get us in.", true)]
    {
        let mut model = Thinker::new(&[REVIEW_8], &[REVIEW_8, BUY]);
        model.quick = model.quick.picking("Asked for:", "review");
        let shown = step(&cinema(prompt, &[FILMS]), &mut model);
        assert_eq!(shown.contains(r#""name":"buy""#), is_kept, "{shown}");
    }
}

#[test]
fn a_call_past_the_summarys_last_line_must_be_a_plain_part_of_one() {
    let cases = [
        (" Review f7 and f8.", REVIEW_8, true),
        (" Review f7 now. It has sold less than f8.", REVIEW_8, false),
        (" Review f7 for Dr. Li, and f8.", REVIEW_8, true),
        (" Review f7.", BUY, false),
        (" Review f7.\n- Review f8 (not needed any more).", REVIEW_8, true),
        (" Review f7.\n- **Buy**: None needed for f7.", BUY, false),
        (" Review f7.\n- Result: f7 is reviewed.", BUY, false),
        (" Review f7.\n- Get two seats for f7.", BUY, true),
        (" Review f7 and buy two seats.", BUY, true),
    ];
    for (summary, second, is_kept) in cases {
        let mut model = Thinker { summary, ..Thinker::new(&[REVIEW_9], &[REVIEW_7, second]) };
        let shown = step(&cinema("Review two good films and get us in.", &[FILMS]), &mut model);
        assert_eq!(shown.matches(r#""name""#).count(), 1 + usize::from(is_kept), "{shown}");
    }
}

#[test]
fn a_plan_loses_the_call_for_a_record_that_does_not_fit() {
    let planned = [REVIEW_7, REVIEW_8, REVIEW_9];
    let mut model =
        Thinker { summary: " Review f7, f8 and f9.", ..Thinker::new(&[REVIEW_7], &planned) };
    let quick =
        model.quick.picking("Asked for:", "review").saying("for review:", " each scary film");
    model.quick = Scripted { fitting: vec!["Alien", "Heat"], ..quick };
    let shown = step(&cinema("Review all the scary films.", &[FILMS]), &mut model);
    assert!(
        shown.contains("Plan: ") && shown.ends_with(&format!("\n{REVIEW_7}; {REVIEW_8}")),
        "{shown}"
    );
}

#[test]
fn a_plan_is_carried_out_one_tool_at_a_time_and_then_ends() {
    let plan = [REVIEW_8, BUY];
    let mut model = Thinker::new(&[REVIEW_9], &plan);
    assert_eq!(model.step(&cinema(ORDER, &[FILMS])), REVIEW_8);
    let begun = with_plan(ORDER, &plan, &[FILMS, (REVIEW_8, "Done.")]);
    assert_eq!(step(&begun, &mut Scripted::writing(&[REVIEW_9])), BUY);
    let done = with_plan(ORDER, &plan, &[FILMS, (REVIEW_8, "Done."), (BUY, "Bought.")]);
    assert_eq!(step(&done, &mut Scripted::writing(&[REVIEW_9])), "So it is.");
}

#[test]
fn a_plan_stops_at_a_failure() {
    let failed = with_plan(ORDER, &[REVIEW_8, BUY], &[FILMS, (REVIEW_8, "!Locked.")]);
    assert_eq!(step(&failed, &mut Scripted::writing(&[REVIEW_8])), "That did not work:");
    let mut evasive = Thinker::new(&[REVIEW_8], &[REVIEW_8, BUY]);
    assert_eq!(evasive.step(&failed), "That did not work:");
}

#[test]
fn an_item_that_the_summary_leaves_alone_gets_no_call() {
    for summary in [" Nothing, since f7 has not done well.", " Keep f7\n- Review f8"] {
        let mut model = Thinker { summary, ..Thinker::new(&[REVIEW_9], &[REVIEW_7]) };
        assert_eq!(model.step(&cinema(ORDER, &[FILMS])), REVIEW_9, "{summary}");
    }
}

#[test]
fn a_plan_whose_first_change_was_not_made_is_not_carried_out() {
    for (plan, made) in [([DETAILS, BUY], DETAILS), ([REVIEW_7, BUY], REVIEW_8)] {
        let request = with_plan("Is Alien long?", &plan, &[FILMS, (made, "Done.")]);
        assert_eq!(step(&request, &mut Scripted::writing(&[made])), "So it is.");
    }
}

#[test]
fn a_planned_call_gets_the_id_that_an_earlier_one_has_made() {
    let calls = [FILMS, (REVIEW_8, r#"{"rerun": "f31"}"#)];
    let request = with_plan(ORDER, &[REVIEW_8, r#"buy(film_id="f10", seats=2)"#], &calls);
    let mut model = Scripted::writing(&[r#"buy(film_id="f31", seats=2)"#]);
    assert_eq!(step(&request, &mut model), r#"buy(film_id="f31", seats=2)"#);
    assert_eq!(model.held_to[0].input_schema["properties"]["seats"], json!({"enum": [2]}));
}

#[test]
fn a_plan_loses_the_call_for_an_item_that_only_its_summary_has() {
    let cases = [
        ("So f7 and f8 have sold.", false),
        ("So f7, f8 and Jaws have sold.", true),
        ("So f7 through f8 and more have sold.", true),
        ("So f7 has sold, like the rest.", true),
    ];
    for (thought, is_kept) in cases {
        let planned = [REVIEW_7, REVIEW_8, REVIEW_9];
        let (thought, summary) = (Some(thought), " Review f7, f8 and f9.");
        let mut model = Thinker { thought, summary, ..Thinker::new(&[REVIEW_7], &planned) };
        let taken = model.step(&cinema(ORDER, &[("films()", &FILMS.1.replace("Up", "Jaws"))]));
        assert_eq!(taken, planned[..2 + usize::from(is_kept)].join("; "), "{thought:?}");
    }
}

#[test]
fn a_summary_may_have_an_item_by_its_title() {
    for (summary, taken) in [(" Review Heat.", REVIEW_8), (" Review Alien.", REVIEW_9)] {
        let mut model = Thinker { summary, ..Thinker::new(&[REVIEW_9], &[REVIEW_8]) };
        assert_eq!(model.step(&cinema(ORDER, &[FILMS])), taken);
    }
}

#[test]
fn a_plan_does_not_take_back_what_it_has_made() {
    let cancel = r#"cancel(booking_id="b31")"#;
    for (prompt, is_made) in [("Get two seats.", false), ("Get two seats, and cancel them.", true)]
    {
        let mut request = with_plan(prompt, &[BUY], &[FILMS, (BUY, "Booking b31.")]);
        let schema = json!({"properties": {"booking_id": {}}, "required": ["booking_id"]});
        request.tools.push(ToolSpec::new("cancel", "", schema));
        let (guidance, situation) = (Guidance::default(), Situation::of(&request));
        let call = references::action(&request, cancel);
        let fault = Vetter::new(&guidance, &situation).fault_of_planned(&request.tools[5], &call);
        assert_eq!(fault.is_none(), is_made, "{prompt}");
    }
}

#[test]
fn a_summary_goes_on_past_a_blank_line() {
    for (further_steps, count) in [(Some(" Review f8."), 2), (None, 1)] {
        let planned = [REVIEW_7, REVIEW_8];
        let mut model = Thinker {
            summary: " Review f7.",
            further_steps,
            ..Thinker::new(&[REVIEW_9], &planned)
        };
        assert_eq!(model.step(&cinema(ORDER, &[FILMS])), planned[..count].join("; "));
    }
}

#[test]
fn after_an_error_another_tool_comes_first_only_if_the_error_speaks_of_it() {
    for (error, taken) in
        [("!Write a review first.", REVIEW_7), ("!Sold out.", "That did not work:")]
    {
        let mut model = Thinker::new(&[BUY], &[REVIEW_7, BUY]);
        model.summary = " Review f7.\n- Buy two seats for f7.";
        assert_eq!(model.step(&cinema("Buy two seats for f7.", &[(BUY, error)])), taken);
    }
}

#[test]
fn a_call_past_the_summarys_last_line_needs_better_odds() {
    for (summary, count) in [(" Review f7.\n- Review f8.", 2), (" Review f7, to match f8.", 1)] {
        let planned = [REVIEW_7, REVIEW_8];
        let mut model =
            Thinker { summary, persistence: 0.6, ..Thinker::new(&[REVIEW_9], &planned) };
        assert_eq!(model.step(&cinema(ORDER, &[FILMS])), planned[..count].join("; "));
    }
}

#[test]
fn a_plan_that_starts_with_an_unwanted_tool_keeps_its_calls_of_the_wanted_one() {
    let summary = " Buy two seats for f7.\n- Review f8.";
    let mut model = Thinker { summary, ..Thinker::new(&[REVIEW_9], &[BUY, REVIEW_8]) };
    model.quick = model.quick.picking("Asked for:", "review");
    assert_eq!(model.step(&cinema("Rate the film that has done best.", &[FILMS])), REVIEW_8);
}

#[test]
fn a_plan_sends_no_text_that_nobody_has_asked_for() {
    let post = r#"post(text="Rated")"#;
    let cases = [
        ("Rate the best film.", [REVIEW_8, post], 1),
        ("Rate the best film and say so.", [REVIEW_8, post], 2),
        ("Rate the best film, saying that it is a classic.", [REVIEW_8, post], 2),
        ("Call it Up.", [post, r#"retitle(title="Up")"#], 2),
    ];
    for (prompt, calls, count) in cases {
        let request = super::mix_ups::with_tool(cinema(prompt, &[FILMS]), "post", &["text"]);
        let request = super::mix_ups::with_tool(request, "retitle", &["title"]);
        let calls = calls.map(|call| super::references::action(&request, call)).into();
        let kept = thinking::pruning::without_unasked_texts(&Situation::of(&request), calls);
        assert_eq!(kept.len(), count, "{prompt}");
    }
}

#[test]
fn a_step_that_only_looks_is_not_put_to_the_model_as_one_for_a_call() {
    let cases = [
        ("- **Check sales**: f7 has 4.\n- Review f7.", "- Review f7."),
        ("- Find the best:\n  - f8 has 9.\n- Review:\n  - f8", "- Review:\n  - f8"),
        ("- Review f7.\n- **Step 2:** Verify the rating.\n- Keep f8.", "- Review f7."),
        ("- Find f7 and buy it.\n- Review f7.", "- Find f7 and buy it.\n- Review f7."),
        ("- Confirm seat 4.\n- Review f7.", "- Confirm seat 4.\n- Review f7."),
        ("- Check in for f7.", "- Check in for f7."),
    ];
    let request = super::mix_ups::with_tool(cinema(ORDER, &[FILMS]), "confirm_seat", &["seat"]);
    for (summary, changes) in cases {
        assert_eq!(summary::changes(&Situation::of(&request), summary).join("\n"), changes);
    }
}

#[test]
fn a_plan_neither_takes_its_change_back_nor_makes_it_for_an_item_in_an_aside() {
    let films = ("films()", r#"[{"id": "f7", "hall": "red"}, {"id": "f8", "hall": "red"}]"#);
    let (back, other) = (r#"put(film_id="f7", hall="red")"#, r#"put(film_id="f8", hall="blue")"#);
    let cases = [
        ("Put the best in blue.", " Put f7 in blue.\n- Take f7 out of red.", back, false),
        ("Put it in blue, then in red.", " Put f7 in blue.\n- Put f7 in red.", back, true),
        ("Put the best in blue and back.", " Put f7 in blue.\n- Put f7 in red.", back, true),
        ("Put the best in blue.", " Put f7 in blue.\n- Go (f8 is a different film).", other, false),
        ("Put the best in blue.", " Put f7 in blue.\n- Put Heat (f8) in blue.", other, true),
    ];
    for (prompt, summary, second, is_step) in cases {
        let request =
            super::mix_ups::with_tool(cinema(prompt, &[films]), "put", &["film_id", "hall"]);
        let [first, second] = [r#"put(film_id="f7", hall="blue")"#, second]
            .map(|call| references::action(&request, call));
        let (situation, tool) = (Situation::of(&request), request.tools.last().unwrap());
        assert_eq!(
            summary::has(&situation, summary, tool, &second, &[first]),
            is_step,
            "{summary}"
        );
    }
}
