//! A thought about the results, and the plan that it leads to.

use super::*;
use crate::guide::notes::Plan;
use crate::guide::writer::Thinking;

const FILMS: (&str, &str) = (
    "films()",
    r#"[{"id": "f7", "title": "Alien", "sold": 4}, {"id": "f8", "title": "Heat", "sold": 9}, {"id": "f9", "title": "Up", "sold": 0}]"#,
);
const ORDER: &str = "Review the two films that have done well.";
const REVIEW_7: &str = r#"review(film_id="f7")"#;
const REVIEW_8: &str = r#"review(film_id="f8")"#;
const REVIEW_9: &str = r#"review(film_id="f9")"#;

/// A model whose quick steps are scripted, and whose thought comes to these calls.
struct Thinker {
    quick: Scripted,
    /// What it writes before its thought, each up to a digression.
    openings: Vec<&'static str>,
    /// None if it never gets to the end.
    thought: Option<&'static str>,
    summary: &'static str,
    /// The steps of its summary that follow a blank line.
    further_steps: Option<&'static str>,
    /// How its answer starts after a thought.
    answer: &'static str,
    planned: Vec<&'static str>,
    /// The odds that it lists a further call, while it has one.
    persistence: f32,
    is_condition_met: bool,
    briefs: Vec<String>,
}

impl Thinker {
    fn new(quick: &[&'static str], planned: &[&'static str]) -> Self {
        Self {
            quick: Scripted::writing(quick),
            openings: Vec::new(),
            thought: Some("So Alien and Heat have sold."),
            summary: " Review f7, f8 and f70, and buy.",
            further_steps: None,
            answer: "",
            planned: planned.into(),
            persistence: 1.0,
            is_condition_met: true,
            briefs: Vec::new(),
        }
    }

    /// The step without the thought's lines and the plan's.
    fn step(&mut self, request: &Request) -> String {
        step(request, self).lines().last().unwrap_or_default().into()
    }
}

impl Writer for Thinker {
    fn odds(&mut self, draft: &Draft, endings: &[String]) -> Result<Vec<f32>> {
        let next = self.planned.first().map(|call| &call[..=call.find('(').unwrap()]);
        let odds = |ending: &String| match ending.split_once('\n') {
            _ if draft.thinking == Thinking::Open => (ending == " Yes") == self.is_condition_met,
            Some((_, rest)) => rest.ends_with('.') == next.is_some(),
            None => next.is_some_and(|name| ending.trim().starts_with(name)),
        };
        match draft.thinking {
            Thinking::Off => self.quick.odds(draft, endings),
            _ => Ok(endings
                .iter()
                .map(|ending| self.persistence * f32::from(u8::from(odds(ending))))
                .collect()),
        }
    }

    fn until(&mut self, draft: &Draft, stops: &[&str], limit: usize) -> Result<String> {
        if draft.thinking == Thinking::Off {
            return self.quick.until(draft, stops, limit);
        }
        if draft.reply.ends_with("\n\n") && matches!(draft.thinking, Thinking::Closed(_)) {
            return Ok(if self.further_steps.is_some() { "-" } else { "So" }.into());
        } else if let Thinking::Closed(_) = draft.thinking {
            return Ok(self.answer.into());
        }
        self.briefs.push(draft.messages[1].text());
        Ok(String::new())
    }

    fn block(&mut self, draft: &Draft, _: &[&str], _: usize) -> Result<Option<String>> {
        let is_thought = draft.thinking == Thinking::Open;
        if is_thought && !self.openings.is_empty() {
            return Ok(Some(self.openings.remove(0).into()));
        } else if !is_thought && draft.reply.ends_with("\n\n-") {
            return Ok(self.further_steps.take().map(String::from));
        }
        Ok(if is_thought { self.thought } else { Some(self.summary) }.map(String::from))
    }

    fn call(&mut self, draft: &Draft, tool: &ToolSpec) -> Result<Option<Action>> {
        if draft.thinking == Thinking::Off {
            return self.quick.call(draft, tool);
        }
        let arguments = &self.planned.remove(0)[tool.name.len() + 1..];
        Ok(Action::parse(tool, arguments).map(|(call, _)| call))
    }

    fn room_to_think(&self) -> usize {
        4096
    }
}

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
fn a_denial_is_not_thought_about() {
    let denied = cinema(ORDER, &[FILMS, (REVIEW_8, "!Refused by the user.")]);
    let mut model = Thinker::new(&[REVIEW_8], &[REVIEW_7]);
    assert_eq!(model.step(&denied), "That did not work:");
    assert!(model.briefs.is_empty());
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
    let mut model = Thinker::new(&[call], &[]);
    model.quick = model.quick.picking("Effect:", "looks").picking("Wants: to", "know");
    assert_eq!(model.step(&request), call);
    assert!(model.briefs.is_empty());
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
fn a_thought_that_has_left_its_doubts_behind_is_followed() {
    let firm = "Alien has sold four seats. ".repeat(30);
    let thought = format!("Maybe f7. Wait, maybe f8. Hmm. Perhaps not. {firm}So it is Alien.");
    let mut model =
        Thinker { thought: Some(thought.leak()), ..Thinker::new(&[REVIEW_9], &[REVIEW_7]) };
    assert_eq!(model.step(&cinema(ORDER, &[FILMS])), REVIEW_7);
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
