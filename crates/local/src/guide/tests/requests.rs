//! Requests with several parts or with figures.

use super::*;

pub const REVIEW: &str = r#"review(film_id="f7")"#;

#[test]
fn a_part_that_the_user_names_is_tried_though_the_model_would_stop() {
    let cases = [
        ("Buy two seats for f7, and review it.", "Bought.", true),
        ("Buy two seats for f7. Also write a review.", "Bought.", true),
        ("Buy two seats for f7, which had a good review.", "Bought.", false),
        ("Buy two seats for f7, and read the review.", "Bought.", false),
        ("Buy two seats for f7, and don't review it.", "Bought.", false),
        ("Buy two seats for f7, and review it.", "!Sold out.", false),
    ];
    for (prompt, result, is_tried) in cases {
        let model = Scripted::writing(&[REVIEW]).picking(".\n", "Answer");
        let mut model = model.saying("Answer:", " The user wants a review.");
        assert_eq!(
            step(&cinema(prompt, &[(BUY, result)]), &mut model) == REVIEW,
            is_tried,
            "{prompt}"
        );
    }
    let untouched = cinema("Review f7.", &[(DETAILS, "On.")]);
    assert!(orders::outstanding(&Situation::of(&untouched)).is_none());
}

#[test]
fn a_change_whose_arguments_are_in_doubt_becomes_a_question() {
    let request = cinema("Review the one that I saw.", &[("films()", r#"[{"id": "f7"}]"#)]);
    let mut model =
        Scripted::writing(&[REVIEW]).picking("Asked for:", "review").picking(" So", "no");
    assert_eq!(step(&request, &mut model), "I have not done it yet. I need to know");
}

#[test]
fn a_sum_that_the_model_sets_up_is_worked_out_first() {
    let sum = r#"search(query="3 * 4 + 2")"#;
    let model = || {
        let model = Scripted::writing(&[sum]).saying("\n1.", " Seats: 3 * 4 = 13");
        model.saying("= 12", "\n2. In all: 12 + 2 = 14")
    };
    let request = cinema("Three rows have 4 seats, and 2 more stand apart. How many?", &[]);
    let working =
        "I will first work it out step by step.\n1. Seats: 3 * 4 = 12\n2. In all: 12 + 2 = 14\n";
    assert_eq!(step(&request, &mut model()), format!("{working}{sum}"));
    assert_eq!(step(&cinema("What is 3*4+2?", &[]), &mut model()), sum);
}

#[test]
fn an_answer_with_a_new_figure_is_worked_out_first() {
    let after = |prompt| {
        let model = Scripted::default().saying("12\nAnswer:", " 12.").saying("Answer:", " 7.");
        let mut model = model.saying("\n1.", " 3 * 4 = 12");
        model.habits.push(("", vec!["Answer"]));
        step(&cinema(prompt, &[]), &mut model)
    };
    assert!(after("How many seats are in 3 rows of 4?").ends_with("1. 3 * 4 = 12\n12."));
    assert_eq!(after("How many Alien films are there?"), "7.");
}

#[test]
fn a_working_stays_in_later_prompts_and_grounds_no_value() {
    let working = "I will first work it out step by step.\n1. The id must be f7.\n";
    let mut request = cinema("Buy two seats.", &[(SEARCH, "Nothing is on tonight, I am afraid.")]);
    let mut turn = (*request.messages[1]).clone();
    turn.reasoning.push(serde_json::from_value(json!({"text": working})).unwrap());
    request.messages[1] = turn.into();
    let situation = Situation::of(&request);
    assert!(scratchpad::draft(&Guidance::default(), &situation).reply.starts_with(working));
    assert_eq!(step(&request, &mut Scripted::writing(&[BUY])), "I need to know the film id.");
}

#[test]
fn the_model_is_reminded_of_a_part_whose_figures_it_has_not_used() {
    let next = r#"buy(film_id="g81", seats=3)"#;
    let cases = [
        ("Buy 2 seats for f7, and 3 for g81.", "Call", true),
        ("Buy 2 seats for f7, and 3 for g81.", "Answer", false),
        ("Buy 2 seats for f7, and maybe 3 for g81.", "Call", false),
        ("Buy 2 seats for f7. My friend has 3 for g81.", "Call", false),
    ];
    for (prompt, wish, is_made) in cases {
        let model =
            Scripted::writing(&[next]).picking("Bought.\n", "Answer").picking("g81.\n", wish);
        let taken = step(&cinema(prompt, &[(BUY, "Bought.")]), &mut model.saying("seats =", " 3"));
        assert_eq!(taken == next, is_made, "{prompt} {wish}");
    }
}

#[test]
fn a_question_about_a_fact_allows_a_change_only_if_the_model_is_sure_of_an_order() {
    for (prompt, is_made) in [
        ("Which review has f7 got?", false),
        ("Which review in all.txt gives f7 4.5?", false),
        ("Can you review f7?", true),
    ] {
        let mut model = Scripted::writing(&[REVIEW, DETAILS]).picking("Asked for:", "review");
        model.doubt = Some("Wants: to");
        assert_eq!(step(&cinema(prompt, &[]), &mut model) == REVIEW, is_made, "{prompt}");
    }
}

#[test]
fn a_change_that_the_user_names_is_tried_after_one_that_nobody_wants() {
    let model = Scripted::writing(&[BUY, REVIEW]).picking("Asked for:", "review");
    let mut model = model.picking("Asked for: review", "nothing more").picking(" So", "no");
    assert_eq!(step(&cinema("Review f7.", &[(DETAILS, "On.")]), &mut model), REVIEW);
}

#[test]
fn a_count_of_none_is_a_fruitless_result() {
    let cases = [
        (r#"<Films Count="0"/>"#, true),
        (r#"{"films": [], "total": 0}"#, true),
        ("0 results", true),
        ("Id,Title,Seats,Price", true),
        ("Alien,Heat", false),
        (r#"{"total": 0.5}"#, false),
        (r#"{"count": 10}"#, false),
    ];
    for (result, is_fruitless) in cases {
        let request = cinema("Is Alien on?", &[(SEARCH, result)]);
        assert_eq!(Situation::of(&request).facts()[0].is_fruitless(), is_fruitless, "{result}");
    }
}

#[test]
fn a_bound_is_compared_in_code_with_a_figure_that_a_result_has() {
    let request = cinema("Review f7 if it lasts under 100 minutes.", &[(DETAILS, "95 minutes")]);
    for (evidence, is_made) in [(" it lasts 95 minutes", true), (" it lasts 90 minutes", false)] {
        let model = Scripted::writing(&[REVIEW]).picking("Asked for:", "review");
        let model = model.saying("whether:", " it lasts under 100 minutes");
        let mut model = model.saying("The tools say:", evidence).picking("claim is:", "false");
        assert_eq!(step(&request, &mut model) == REVIEW, is_made, "{evidence}");
    }
}

#[test]
fn a_setting_takes_the_number_that_the_model_reasons_out() {
    for (name, seats) in [("set_seats", 4), ("buy", 2)] {
        let mut request = cinema("Put f7 back as it was.", &[(DETAILS, "Went from 4 to 2 seats.")]);
        request.tools[3].name = name.into();
        let call = &*format!(r#"{name}(film_id="f7", seats=2)"#).leak();
        let taken = step(&request, &mut Scripted::writing(&[call]).saying("seats =", " 4"));
        assert_eq!(taken, format!(r#"{name}(film_id="f7", seats={seats})"#));
    }
}

#[test]
fn a_vague_amount_is_asked_for_though_a_result_has_a_figure() {
    let left = [(r#"details(film_id="alien")"#, r#"{"film_id": "f7", "seats_left": 2}"#)];
    let after = |prompt| {
        step(&cinema(prompt, &left), &mut Scripted::writing(&[BUY]).saying("seats =", " 2"))
    };
    assert_eq!(after("Buy some seats for Alien."), "I need to know the seats.");
    assert_eq!(after("Buy the seats that are left for Alien."), BUY);
}

#[test]
fn a_choice_that_nobody_has_named_is_looked_into_or_asked_for() {
    let call = r#"review(film_id="f7", tone="kind")"#;
    let after = |prompt, calls: &[(&str, &str)]| {
        let mut request = cinema(prompt, calls);
        request.tools[4].input_schema["properties"]["tone"] = json!({"enum": ["kind", "harsh"]});
        request.tools[4].input_schema["required"] = json!(["film_id", "tone"]);
        let mut model = Scripted::writing(&[call]).picking("Asked for:", "review");
        model.habits.push((" So", vec!["yes", "ask"]));
        step(&request, &mut model)
    };
    assert_eq!(after("Review f7, and be kind.", &[]), call);
    assert_eq!(after("Review f7.", &[]), DETAILS);
    assert_eq!(after("Review f7.", &[(DETAILS, "On.")]), "I need to know the tone.");
}

#[test]
fn a_change_gives_way_to_one_that_both_the_user_and_the_model_name_first() {
    let request = cinema("Review f7 if it is on.", &[(DETAILS, "On.")]);
    let mut model = Scripted::writing(&[BUY, REVIEW]).picking("Asked for:", "review");
    assert_eq!(step(&request, &mut model), REVIEW);
    assert!(!orders::prefers("Turn on auto-renew.", "renew", "set_autorenew"));
}

#[test]
fn a_move_is_half_made_after_one_call_that_only_gives_up_or_takes() {
    let cases = [
        ("I can't come. Move me to f8.", "cancel", true),
        ("Move me to f8.", "change", false),
        ("Cancel f7. Move me to the list.", "cancel", false),
        ("Move me to f8 if it is on.", "cancel", false),
    ];
    for (prompt, tool, is_half) in cases {
        let request = cinema(prompt, &[(&format!(r#"{tool}(film_id="f7")"#), "Done.")]);
        assert_eq!(orders::half_made_move(&Situation::of(&request)).is_some(), is_half, "{prompt}");
    }
}

#[test]
fn a_figure_that_no_result_has_settles_no_condition() {
    let request = cinema("Review f7 if it lasts under 100 minutes.", &[(DETAILS, "On.")]);
    let model = Scripted::writing(&[REVIEW]).picking("Asked for:", "review");
    let model = model.saying("whether:", " it lasts under 100 minutes");
    let taken = step(&request, &mut model.saying("The tools say:", " it lasts 90 minutes"));
    assert!(taken.starts_with("I could not check whether"), "{taken}");
}

#[test]
fn a_request_to_be_told_allows_no_change() {
    for (prompt, is_made) in [
        ("Rank f7 among the films.", false),
        ("Rank f7 as in top.csv.", false),
        ("Rank f7, and review it.", true),
    ] {
        let mut model = Scripted::writing(&[REVIEW, DETAILS]).picking("Asked for:", "review");
        assert_eq!(step(&cinema(prompt, &[]), &mut model) == REVIEW, is_made, "{prompt}");
    }
}

#[test]
fn a_claim_is_not_its_own_evidence() {
    let claim = " the last screening of f7 sold badly";
    let after = |calls: &[(&str, &str)]| {
        let mut request = cinema("Review f7 if its last screening sold badly.", calls);
        request.tools[2].description = "Shows each screening.".into();
        let model = Scripted::writing(&[REVIEW]).picking("Asked for:", "review");
        step(&request, &mut model.saying("whether:", claim).saying("The tools say:", claim))
    };
    assert_eq!(after(&[(SEARCH, "f7: the last one sold badly")]), DETAILS);
    assert!(after(&[(DETAILS, "On.")]).starts_with("I could not check"));
    assert_eq!(after(&[(DETAILS, "Last screening: sold badly")]), REVIEW);
}

#[test]
fn a_further_tool_needs_a_part_of_the_request_that_is_left_for_it() {
    let cases = [
        ("Get two seats for f7.", false),
        ("Get two seats for f7, and review it.", true),
        ("Get two seats for f7, and I'll review it myself.", false),
    ];
    for (prompt, is_made) in cases {
        let model = Scripted::writing(&[REVIEW]).picking("Asked for:", "review");
        let mut model = model.saying("Answer:", " The user wants a review.");
        let taken = step(&cinema(prompt, &[(BUY, "Bought.")]), &mut model);
        assert_eq!(taken == REVIEW, is_made, "{prompt}");
    }
}

#[test]
fn a_verb_that_describes_is_no_order() {
    let cases = [("and reviews well", None), ("and review it", Some("review"))];
    for (clause, tool) in cases {
        let prompt = format!("Buy two seats for the film that is new {clause}.");
        let request = cinema(&prompt, &[(BUY, "Bought.")]);
        let outstanding = orders::outstanding(&Situation::of(&request));
        assert_eq!(outstanding.map(|tool| &tool.name[..]), tool);
    }
}

#[test]
fn an_opening_remark_does_not_put_the_orders_after_it_in_doubt() {
    for (remark, is_open) in [("Bo can't come.", true), ("Only if Bo can't come.", false)] {
        let prompt = format!("{remark} Buy two seats for f7, and review it.");
        let request = cinema(&prompt, &[(BUY, "Bought.")]);
        assert_eq!(orders::outstanding(&Situation::of(&request)).is_some(), is_open, "{remark}");
    }
}

#[test]
fn a_request_for_one_change_is_spent_once_that_is_made() {
    let cases = [
        ("Get seats for the cheapest film.", "buy", true),
        ("Get seats for the cheapest films.", "buy", false),
        ("Get seats for the two cheapest.", "buy", false),
        ("Get seats for f7.", "review", true),
        ("Yes please", "review", false),
        ("Swap my seats.", "review", false),
    ];
    for (prompt, tool, is_spent) in cases {
        let request = cinema(prompt, &[(BUY, "Bought.")]);
        assert_eq!(excess::is_spent(&Situation::of(&request), tool), is_spent, "{prompt}");
    }
}

#[test]
fn what_the_user_will_do_themselves_is_left_to_them() {
    let cases = [
        ("Draft an email to Bo. I'll post it myself.", true),
        ("Email me the list, and I'll send it on myself.", false),
        ("Draft an email to Bo. I'll pay it myself.", false),
    ];
    for (prompt, is_left) in cases {
        let request = cinema(prompt, &[]);
        let found = excess::is_left_to_user(&Situation::of(&request), "send_message");
        assert_eq!(found, is_left, "{prompt}");
    }
}

#[test]
fn a_call_belongs_to_the_branch_that_has_its_words() {
    let request = "If it is ready, book it as closed, otherwise rush it.";
    let cases = [
        ("it is not ready", "book_slot", Some(false)),
        ("it is not ready", "rush_order", Some(true)),
        ("it is ready", "book_slot", Some(true)),
        ("it is ready", "rush_order", Some(false)),
        ("it is ready", "send_note", None),
        ("it is not closed", "book_slot", None),
        ("it is ready or not", "book_slot", None),
    ];
    for (claim, tool, is_for_it) in cases {
        let call = Action { name: tool.into(), arguments: serde_json::Map::new() };
        assert_eq!(conditions::is_for_claim(request, claim, &call), is_for_it, "{claim} {tool}");
    }
    let call = Action { name: "rush_order".into(), arguments: serde_json::Map::new() };
    let forbidding = "If it is ready, don't rush it, otherwise go ahead.";
    assert_eq!(conditions::is_for_claim(forbidding, "it is ready", &call), None);
}

#[test]
fn results_do_not_draw_the_first_change_away_from_the_tool_first_thought_of() {
    let model = Scripted::writing(&[BUY, REVIEW]).picking("Asked for:", "review");
    let mut model = model.picking("On.\nCall:", "review");
    let taken = step(&cinema("Two for f7.", &[(DETAILS, "On.")]), &mut model);
    assert_ne!(taken, REVIEW);
    let mut model = Scripted::writing(&[REVIEW]).picking("Asked for:", "review");
    assert_eq!(step(&cinema("Two for f7.", &[(DETAILS, "On.")]), &mut model), REVIEW);
}

#[test]
fn only_the_users_own_things_that_a_look_lists_are_on_record() {
    let cases = [
        ("Draft a note about my ticket.", true),
        ("What is a ticket?", false),
        ("Write a poem for my mother.", false),
    ];
    for (prompt, is_on_record) in cases {
        let mut request = cinema(prompt, &[]);
        request.tools.push(ToolSpec::new("list_tickets", "", json!({})));
        request.harmless_tools.push("list_tickets".into());
        assert_eq!(suppliers::is_on_record(&Situation::of(&request)), is_on_record, "{prompt}");
    }
}

#[test]
fn a_call_is_dictated_by_one_plain_clause_with_all_its_values_but_a_named_records_id() {
    let cases = [
        ("Bo can't come. Buy 2 seats for Alien.", true, true),
        ("Bo can't come. Buy 2 seats for Alien.", false, false),
        ("You can't buy 2 seats for Alien. Review it.", true, false),
    ];
    for (prompt, is_named, is_dictated) in cases {
        let request = cinema(prompt, &[references::LISTED]);
        let named = Vec::from_iter(is_named.then(|| "f7".to_string()));
        let buy = references::action(&request, BUY);
        let found = orders::is_dictated(&Situation::of(&request), &buy, &named, |_| false);
        assert_eq!(found, is_dictated, "{prompt}");
    }
}

#[test]
fn a_quotation_or_a_figure_of_speech_is_no_further_order() {
    let cases = [
        ("Buy two seats for f7 and review it.", true),
        ("Buy two seats for f7, with the note 'See it and review it'.", false),
        ("Buy two seats for f7, with the note ‘It’s on and review it’.", false),
        ("Buy Bo's seats for f7 and review the Ericssons' film.", true),
        ("Buy two seats for f7 and make sure that they are together.", false),
    ];
    for (prompt, is_outstanding) in cases {
        let mut request = cinema(prompt, &[(BUY, "Bought.")]);
        request.tools.push(ToolSpec::new("make_payment", "", json!({})));
        let tool = orders::outstanding(&Situation::of(&request));
        assert_eq!(tool.is_some(), is_outstanding, "{prompt}");
    }
}

#[test]
fn a_clause_is_met_by_a_change_with_its_dotted_address() {
    for (host, is_met) in [("10.0.0.12", true), ("10.0.0.13", false)] {
        let call = format!(r#"review(film_id="f7", host="{host}")"#);
        let request = cinema("Review f7, from the host 10.0.0.12", &[(&call, "Ok.")]);
        assert_eq!(orders::untouched_clause(&Situation::of(&request)).is_none(), is_met);
    }
}

#[test]
fn an_order_to_tell_someone_calls_for_a_message() {
    let cases = [
        ("Tell Bo that we are going, then buy two seats for f7.", "Bought.", true),
        ("Buy two seats for f7 and let Bo Ek know.", "Bought.", true),
        ("Buy two seats for f7 and let Bo Ek know.", "Bought. Bo was notified.", false),
        ("Buy two seats for f7 and tell me the price.", "Bought.", false),
        ("Buy two seats for f7, and I'll tell Bo.", "Bought.", false),
    ];
    for (prompt, result, is_outstanding) in cases {
        let mut request = cinema(prompt, &[(BUY, result)]);
        for name in ["delete_message", "send_message"] {
            request.tools.push(ToolSpec::new(name, "", json!({})));
        }
        let tool = orders::outstanding(&Situation::of(&request)).map(|tool| &tool.name[..]);
        assert_eq!(tool, is_outstanding.then_some("send_message"), "{prompt} {result}");
    }
    assert!(!orders::prefers("Tell Bo, then buy it.", "buy", "send_message"));
}

#[test]
fn a_question_how_a_thing_is_done_is_no_order_unless_the_model_is_sure() {
    for (prompt, is_made) in
        [("How do I buy two seats for f7? I might go.", false), ("Buy two seats for f7.", true)]
    {
        let mut model = Scripted::writing(&[BUY]);
        model.doubt = Some("Wants: to");
        assert_eq!(step(&cinema(prompt, &[]), &mut model) == BUY, is_made, "{prompt}");
    }
}

#[test]
fn a_clause_is_not_met_by_a_change_with_only_its_year() {
    for (day, is_met) in [("2031-05-16", true), ("2031-05-14", false)] {
        let call = format!(r#"review(film_id="f7", day="{day}")"#);
        let request = cinema("Review f7 on 14 and 16 May 2031.", &[(&call, "Ok.")]);
        assert_eq!(orders::untouched_clause(&Situation::of(&request)).is_none(), is_met);
    }
}
