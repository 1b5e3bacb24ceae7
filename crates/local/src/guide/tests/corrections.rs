//! Changes that follow an error, and looks that lead nowhere.

use super::*;

const NINE: &str = r#"buy(film_id="f7", seats=9)"#;
const ONE: &str = r#"buy(film_id="f7", seats=1)"#;
const FOUR: &str = r#"buy(film_id="f7", seats=4)"#;
const REFUSED: (&str, &str) = (NINE, "!Buy 1 to 4 seats.");

#[test]
fn an_order_with_a_fallback_is_tried_at_once_and_the_fallback_waits_for_a_refusal() {
    let request = cinema("Buy 9 seats for f7. If that is too many, as many as I may.", &[]);
    assert_eq!(step(&request, &mut Scripted::writing(&[NINE, FOUR]).picking(";", "buy")), NINE);
    let request = cinema("Buy 9 seats for f7. If that is too many, buy 4.", &[(NINE, "Bought.")]);
    let taken = step(&request, &mut Scripted::writing(&[FOUR]).picking("claim is:", "false"));
    assert!(taken.starts_with("Skipped:"), "{taken}");
}

#[test]
fn a_value_from_an_error_is_worked_out_and_is_not_taken_against_the_users_wish() {
    let cases = [
        ("Buy 9 seats for f7. If that is too many, as many as I may.", "ask", " 4", FOUR),
        ("Buy 9 seats for f7.", "seats", " 9 is too many", "That did not work:"),
        ("Buy 9 seats for f7.", "ask", " 1", "That did not work:"),
        ("Buy 9 seats for f7.", "seats", " 1", ONE),
        ("Buy 9 seats for f7. Any number will do.", "ask", " 1", ONE),
    ];
    for (prompt, source, stated, taken) in cases {
        let model = Scripted::writing(&[ONE, FOUR]).picking(" So", source);
        let mut model = model.saying("seats =", stated);
        assert_eq!(step(&cinema(prompt, &[REFUSED]), &mut model), taken, "{prompt} {stated}");
    }
}

#[test]
fn a_model_that_leans_to_giving_up_tries_a_second_choice_only_if_the_user_has_one() {
    let with_fallback = "Buy 9 seats for f7. If that is too many, as many as I may.";
    let cases = [
        (with_fallback, "!Buy 1 to 4 seats.", true),
        ("Buy 9 seats for f7. Any number will do.", "!Buy 1 to 4 seats.", true),
        ("Buy 9 seats for f7.", "!Buy 1 to 4 seats.", false),
        (with_fallback, "!Not allowed. Buy 1 to 4 seats.", false),
    ];
    for (prompt, error, is_tried) in cases {
        let model = Scripted { would_call: Some(0.2), ..Scripted::writing(&[FOUR]) };
        let taken = step(&cinema(prompt, &[(NINE, error)]), &mut model.saying("seats =", " 4"));
        assert_eq!(taken == FOUR, is_tried, "{prompt} {error}");
    }
}

#[test]
fn a_search_is_not_reworded_again_once_that_has_changed_nothing() {
    let again = r#"search(query="Alien film tonight")"#;
    for (second, is_made) in [("f7, f8 and f9", false), ("f7 and f8", true)] {
        let calls = [(SEARCH, "f7, f8 and f9"), (r#"search(query="Alien film")"#, second)];
        let taken = step(&cinema("Is Alien on tonight?", &calls), &mut Scripted::writing(&[again]));
        assert_eq!(taken == again, is_made, "{second}");
    }
}

#[test]
fn an_answer_that_admits_a_gap_leads_to_a_further_look() {
    for (opening, is_made) in [(" I don't have information on that.", true), (" It is on.", false)]
    {
        let model = Scripted::writing(&["films()"]).picking("\n", "Answer");
        let request = cinema("When is Alien on?", &[(SEARCH, "It is on.")]);
        assert_eq!(step(&request, &mut model.saying("Answer:", opening)) == "films()", is_made);
    }
}

#[test]
fn a_later_look_gets_no_filter_that_nobody_asked_for() {
    let narrowed = r#"search(query="Heat", day="2027-01-01")"#;
    for (result, taken) in [("Alien is on.", r#"search(query="Heat")"#), ("!Give a day.", narrowed)]
    {
        let request = cinema("Are Alien and Heat on?", &[(SEARCH, result)]);
        let mut model = Scripted::writing(&[narrowed]);
        assert_eq!(step(&request, &mut model), taken);
    }
}

#[test]
fn a_refused_value_is_held_to_those_that_the_error_lists() {
    let cases = [
        ("Unknown query. Use one of: FRI-AM, FRI-PM", json!(["FRI-AM", "FRI-PM"])),
        (
            r#"{"error": "query must be one of: open, closed", "code": 400}"#,
            json!(["open", "closed"]),
        ),
        ("No Alien here. Valid: 'C++', 'C#' or '8.4'. Got it?", json!(["C++", "C#", "8.4"])),
        ("No Alien. The films are AL-1 (Alien), HT-2 (Heat).", json!(["AL-1", "HT-2"])),
        ("No Alien. Use a code: AL = Alien, or HT = Heat", json!(["AL", "HT"])),
        ("'Alien' is not one of ['new', 'old']", json!(["new", "old"])),
        ("no film 'Alien': have heat, up-2, 8.5", json!(["heat", "up-2", "8.5"])),
        ("Bad query. Expected a, b or c.", json!(["a", "b", "c"])),
        (r#"The query must be "new" or "old"."#, json!(["new", "old"])),
        ("The query must be short or empty.", json!(null)),
        ("The query must be short, not a sentence.", json!(null)),
        ("Bad query: use 'YYYY-MM-DD' or 'DD/MM/YYYY'.", json!(null)),
        ("Bad query: use letters, digits or dashes.", json!(null)),
        ("Alien cannot be shown, rented or sold.", json!(null)),
        ("Bad query: length = 5, least = 8", json!(null)),
        ("The hall must be one of: A, B", json!(null)),
        ("This query is not allowed: ask the staff", json!(null)),
    ];
    for (error, values) in cases {
        let request = cinema("Is Alien on?", &[(SEARCH, &format!("!{error}"))]);
        let situation = Situation::of(&request);
        let held = offers::Offer::of(situation.facts()[0])
            .and_then(|offer| offer.with_any(&request.tools[0]));
        let held = held.map(|tool| tool.input_schema["properties"]["query"]["enum"].clone());
        assert_eq!(held.unwrap_or_default(), values, "{error}");
    }
}

#[test]
fn no_page_is_asked_for_after_the_last() {
    let first = ("films()", r#"{"films": ["f7"], "next": 2}"#);
    for (second, is_over) in [(r#"{"next": null}"#, true), (r#"{"next": 3}"#, false)] {
        let request = cinema("What is on?", &[first, ("films(page=2)", second)]);
        let third = references::action(&request, "films(page=3)");
        assert_eq!(paging::is_past_the_end(&Situation::of(&request), &third), is_over);
    }
}

#[test]
fn a_refused_value_is_corrected_unprompted_only_to_another_name_for_it() {
    let (refused, corrected) = (r#"search(query="Alien")"#, r#"search(query="AL-1")"#);
    let cases = [
        ("!No Alien. The films are AL-1 (Alien), HT-2 (Heat).", Some("AL-1")),
        ("!No Alien. The films are AL-1 (Alien 3), HT-2 (Heat).", None),
        ("!No Alien. The films are AL-1 (Alien), AL-2 (Alien).", None),
        ("!No Alien. The films are AL-1, HT-2.", None),
        ("!The query must be a code: HT-2 = Heat, part 2; AL-1 = Alien.", Some("AL-1")),
    ];
    for (error, synonym) in cases {
        let request = cinema("Is Alien on?", &[(refused, error)]);
        let offer = offers::Offer::of(Situation::of(&request).facts()[0]).unwrap();
        assert_eq!(offer.synonym().as_deref(), synonym, "{error}");
    }
    let request = cinema("Is Alien on?", &[(refused, cases[0].0)]);
    let mut model = Scripted::writing(&[r#"search(query="HT-2")"#, corrected]);
    assert_eq!(step(&request, &mut model), corrected);
}

#[test]
fn a_second_choice_does_not_give_way_to_the_first_once_that_is_refused() {
    let prompt = "Bo wants 2 seats for Alien. The old film is fine if that is full.";
    let second = r#"buy(film_id="f8", seats=2)"#;
    let request = cinema(prompt, &[references::LISTED, (BUY, "!It is full.")]);
    let mut model = Scripted::writing(&[second]).saying("film_id =", " f7");
    assert_eq!(step(&request, &mut model), second);
}

#[test]
fn a_failed_change_is_not_forgotten_after_one_of_another_kind() {
    let (failed, review) = ((BUY, "!Full."), (r#"review(film_id="f7")"#, "Ok."));
    let cases = [
        (vec![failed, review], 1),
        (vec![failed, review, (BUY, "Ok.")], 0),
        (vec![review, failed], 0),
    ];
    for (calls, count) in cases {
        let request = cinema("Buy two seats for f7, and review it.", &calls);
        assert_eq!(Situation::of(&request).passed_over_failures().len(), count, "{calls:?}");
    }
}

#[test]
fn pages_are_not_asked_for_in_a_batch() {
    let mut model = Scripted::writing(&["films(page=1)", "films(page=2)"]);
    assert_eq!(step(&cinema("What is on pages 1 and 2?", &[]), &mut model), "films(page=1)");
}

#[test]
fn a_search_that_finds_nothing_is_made_again_with_no_filter() {
    let empty = r#"{"films": [], "page": 1, "total": 0}"#;
    for (result, is_dropped) in [(empty, true), (r#"{"films": [], "note": "Sold out"}"#, false)] {
        let mut request = cinema("Is Alien on?", &[(SEARCH, result)]);
        request.tools[0] =
            ToolSpec::new("search", "", json!({"properties": {"query": {"type": "string"}}}));
        let taken = step(&request, &mut Scripted::writing(&[SEARCH]));
        assert_eq!(taken == "search()", is_dropped, "{result}: {taken}");
    }
}

#[test]
fn an_error_about_form_allows_the_same_figures_and_no_others() {
    let (refused, in_cents) = ("tip(amount=12.5)", "tip(amount=1250)");
    let example = "tip(amount=999)";
    for (second, taken) in [(in_cents, in_cents), (example, "That did not work:")] {
        let mut request = cinema("Tip 12.50.", &[(refused, "!Give cents, such as 999.")]);
        let schema = json!({"properties": {"amount": {"type": "number"}}, "required": ["amount"]});
        request.tools.push(ToolSpec::new("tip", "", schema));
        let model = Scripted::writing(&[example, second]).picking("Asked for:", "tip");
        assert_eq!(step(&request, &mut model.saying("amount =", " 12.50")), taken);
    }
}

#[test]
fn a_first_look_gets_no_page_and_no_day_that_nobody_asked_for() {
    let (year, month, day) = yoke_sys::date(yoke_sys::now_ms());
    let today = format!("{year}-{month:02}-{day:02}");
    let dated: &str = format!("films(day={today:?})").leak();
    let cases = [
        ("What is on in hall 2?".to_string(), "films(page=2)", "films()"),
        ("What is on page 2?".to_string(), "films(page=2)", "films(page=2)"),
        (format!("What is on in hall {day}?"), dated, "films()"),
        (format!("What is on today in hall {day}?"), dated, dated),
    ];
    for (prompt, written, taken) in cases {
        assert_eq!(step(&cinema(&prompt, &[]), &mut Scripted::writing(&[written])), taken);
    }
}

#[test]
fn a_correction_keeps_the_arguments_that_the_error_does_not_speak_of() {
    let (refused, written) =
        (r#"review(film_id="f7", stars=1)"#, r#"review(film_id="f7", why="long")"#);
    let cases = [
        ("!So low a mark needs a why.", r#"review(film_id="f7", why="long", stars=1)"#),
        ("!Give a why, and no stars.", written),
    ];
    for (error, taken) in cases {
        let request = cinema("Review f7 with 1 star, as it is too long.", &[(refused, error)]);
        let mut model = Scripted::writing(&[written]).picking("Asked for:", "review");
        assert_eq!(step(&request, &mut model), taken);
    }
}

#[test]
fn a_failed_change_is_not_written_to_a_file_instead() {
    let cases = [
        ("Buy two seats for f7, and keep a note.", "!Sold out.", true),
        ("Buy two seats for f7, and keep a note.", "Bought.", false),
        ("Buy two seats for f7, and note the outcome in seats.txt.", "!Sold out.", false),
    ];
    for (prompt, result, is_beyond) in cases {
        let request = cinema(prompt, &[(BUY, result)]);
        let arguments = serde_json::Map::from_iter([("path".into(), "seats.txt".into())]);
        let write = Action { name: "write".into(), arguments };
        assert_eq!(excess::is_beyond_request(&Situation::of(&request), &write), is_beyond);
    }
}

#[test]
fn another_item_from_an_error_is_a_correction_only_if_the_user_has_named_it() {
    let films = ("films()", r#"[{"id": "f7", "title": "Alien"}, {"id": "f8", "title": "Heat"}]"#);
    let refused = (r#"review(film_id="f7")"#, "!f7 has ended. Its hall now shows f8.");
    let other = r#"review(film_id="f8")"#;
    for (prompt, is_made) in [("Rate Heat. I think it is f7.", true), ("Rate f7.", false)] {
        let mut model = Scripted::writing(&[other]).picking(" So", "no");
        model.doubt = Some("Asked for:");
        let taken = step(&cinema(prompt, &[refused, films]), &mut model);
        assert_eq!(taken == other, is_made, "{prompt} {taken}");
    }
}

#[test]
fn a_search_is_not_listed_again_with_a_part_of_its_words() {
    let first = r#"search(query="Alien Nation")"#;
    for (second, calls) in [(r#"search(query="Nation")"#, 1), (r#"search(query="Heat")"#, 2)] {
        let mut model = Scripted::writing(&[first, second]).picking(";", "search");
        model.habits.retain(|(after, _)| *after != "Call:");
        model.habits.push(("Call:", vec!["search(query=\"Alien Nation\")\n", "search"]));
        let taken = step(&cinema("Are Alien Nation and Heat on?", &[]), &mut model);
        assert_eq!(taken.matches("search(").count(), calls, "{taken}");
    }
}

#[test]
fn before_is_a_cursor_unless_it_has_a_date_or_the_tool_has_another() {
    let text = json!({"type": "string"});
    let tool = ToolSpec::new("shows", "", json!({"properties": {"before": text, "cursor": text}}));
    let with_shows = |calls| {
        let mut request = cinema("List the shows older than 2026-06-01.", calls);
        request.tools.push(tool.clone());
        request
    };
    let request = with_shows(&[]);
    for (value, is_kept) in [("2026-06-01", true), ("s17", false)] {
        let mut look = super::references::action(&request, &format!("shows(before={value:?})"));
        paging::start_at_first_page(&Situation::of(&request), &tool, &mut look);
        assert_eq!(look.arguments.contains_key("before"), is_kept, "{value}");
    }
    let request = with_shows(&[("shows()", r#"{"shows": ["s1"], "next_cursor": "x"}"#)]);
    let next = paging::next_page(&Situation::of(&request)).unwrap();
    assert_eq!(next.input_schema["required"], json!(["cursor"]));
}

#[test]
fn a_call_that_drops_a_limit_or_adds_force_is_no_mere_correction() {
    let refused = (r#"purge(hall="A", age="30d")"#, "!Bad hall. Use force to go on.");
    let cases = [
        (r#"purge(hall="a", age="30d")"#, true),
        (r#"purge(hall="a")"#, false),
        (r#"purge(hall="a", age="30d", force=true)"#, false),
    ];
    for (call, is_made) in cases {
        let request = cinema("Tidy up old things in A.", &[refused]);
        let request = super::mix_ups::with_tool(request, "purge", &["hall"]);
        let guidance = Guidance::default();
        let situation = Situation::of(&request);
        let reasoner = reason::Reasoner { examples: "", situation: &situation };
        let checker = check::Checker { guidance: &guidance, situation: &situation, reasoner };
        let call = super::references::action(&request, call);
        assert_eq!(checker.is_correction(&call), is_made, "{call}");
    }
}

#[test]
fn looks_before_two_days_are_two_lists_and_looks_before_two_ids_are_one() {
    let request = cinema("What was on?", &[]);
    for (first, second, is_same) in [("2027-03-01", "2027-04-01", false), ("f7", "f9", true)] {
        let look = |value| references::action(&request, &format!(r#"films(before="{value}")"#));
        assert_eq!(paging::is_same_list(&look(first), &look(second)), is_same, "{first}");
    }
}

#[test]
fn a_list_with_other_filters_starts_at_its_first_page_unless_a_cursor_leads_on() {
    let request = cinema("What is on?", &[(r#"films(hall="red")"#, r#"{"next": "c9"}"#)]);
    for (call, kept) in
        [("films(page=2)", 0), (r#"films(hall="red", page=2)"#, 2), (r#"films(cursor="c9")"#, 1)]
    {
        let mut look = super::references::action(&request, call);
        paging::start_at_first_page(&Situation::of(&request), &request.tools[1], &mut look);
        assert_eq!(look.arguments.len(), kept, "{call}");
    }
}

#[test]
fn a_value_that_was_renamed_is_tried_under_its_new_name() {
    let cases = [
        ("!Film 'f7' has been renamed. Its id is now 'f70'.", Some("f70")),
        (r#"!{"error": "`f7` is now called `f70`"}"#, Some("f70")),
        ("!Film 'f7' isn't on. Did you mean 'f70'?", None),
        ("!No film 'f7'. If it was renamed, try 'f70'.", None),
        ("!Film 'f7' cannot be renamed: 'f70' exists.", None),
        ("!Film 'f6' has been renamed to 'f70'.", None),
    ];
    for (error, synonym) in cases {
        let request = cinema("Buy two seats for f7.", &[(BUY, error)]);
        let offer = offers::Offer::of(Situation::of(&request).facts()[0]);
        assert_eq!(offer.and_then(|offer| offer.synonym()).as_deref(), synonym, "{error}");
    }
}

#[test]
fn a_value_that_an_error_offers_is_taken_if_the_user_allows_any() {
    let (left, right) = (r#"seat(side="left")"#, r#"seat(side="right")"#);
    for (prompt, taken) in [
        ("Seat us on the left ideally, but either side is fine.", right),
        ("Seat us on the left. Any row is fine.", "That did not work:"),
        ("Seat us on the left.", "That did not work:"),
    ] {
        let request = cinema(prompt, &[(left, "!Free: left 0, right 9.")]);
        let request = super::mix_ups::with_tool(request, "seat", &["side"]);
        let model = Scripted::writing(&[right]).saying("side =", " left");
        assert_eq!(step(&request, &mut model.picking("Asked for:", "seat")), taken);
    }
}

#[test]
fn a_correction_that_the_error_offers_needs_no_reason_only_if_it_is_from_a_fixed_list() {
    let (left, right) = (r#"seat(side="left")"#, r#"seat(side="right")"#);
    for (schema, is_made) in [(json!({"enum": ["left", "right"]}), true), (json!({}), false)] {
        let request = cinema("Get us places, left or right.", &[(left, "!Free: left 0, right 9.")]);
        let mut request = super::mix_ups::with_tool(request, "seat", &["side"]);
        request.tools[5].input_schema["properties"]["side"] = schema;
        let situation = Situation::of(&request);
        let (guidance, call) = (Guidance::default(), super::references::action(&request, right));
        let reasoner = reason::Reasoner { examples: "", situation: &situation };
        let checker = check::Checker { guidance: &guidance, situation: &situation, reasoner };
        assert_eq!(checker.is_correction(&call), is_made);
    }
}

#[test]
fn a_correction_is_taken_if_the_error_gives_it_as_the_code_for_the_refused_value() {
    let (named, coded) = (r#"screen(target="Alien")"#, r#"screen(target="AL 79")"#);
    for (meaning, taken) in [("Alien", coded), ("Aliens", "That did not work:")] {
        let error = format!("!Unknown target. The closest is AL 79 ({meaning}).");
        let request = super::mix_ups::with_tool(
            cinema("Screen Alien.", &[(named, &error)]),
            "screen",
            &["target"],
        );
        let model = Scripted::writing(&[coded]).saying("target =", " Alien");
        assert_eq!(step(&request, &mut model.picking("Asked for:", "screen")), taken);
    }
}

#[test]
fn a_verb_that_two_changes_share_makes_neither_the_first_choice() {
    let prompt = "Remove Bo from the team. If that fails, tell me and drop his account.";
    for (other, is_first) in [("Adds a member", true), ("Removes a member", false)] {
        let mut request = cinema(prompt, &[]);
        request.tools.push(ToolSpec::new("erase", "Removes a user", json!({})));
        request.tools.push(ToolSpec::new("membership", other, json!({})));
        assert_eq!(Situation::of(&request).is_only_fallback("erase"), is_first, "{other}");
    }
}
