//! Ids that are made up, of the wrong kind or from the wrong record.

use super::*;
use crate::guide::referents::Referent;

const TABLE: &str = "| film id | title | by | state |\n|---|---|---|---|\n| f7 | Alien | Ridley | new |\n\
    | f8 | Heat | Michael | old |\n| f9 | Jaws | Steven | new |\n| f6 | Rocky | John | new |";
pub const LISTED: (&str, &str) = ("films()", TABLE);

pub fn action(request: &Request, call: &str) -> Action {
    let (name, arguments) = call.split_once('(').unwrap();
    let tool = request.tools.iter().find(|tool| tool.name == name).unwrap();
    Action::parse(tool, arguments).unwrap().0
}

/// The cinema with a look that lists tickets, and a change that takes one.
fn with_tickets(mut request: Request) -> Request {
    let ticket = json!({"properties": {"ticket": {"type": "string"}}, "required": ["ticket"]});
    request.tools.push(ToolSpec::new("refund", "", ticket));
    request.tools.push(ToolSpec::new("mine", "Lists your tickets.", json!({})));
    request.harmless_tools.push("mine".into());
    request
}

#[test]
fn a_table_is_shown_with_labels_and_a_files_text_as_it_is() {
    let shown = |call| {
        let request = cinema("What is on?", &[(call, "id,title\n7,Alien\n8,Heat")]);
        Situation::of(&request).facts()[0].stated_result()
    };
    assert_eq!(
        shown("films()"),
        "{\"id\": 7, \"title\": \"Alien\"}\n {\"id\": 8, \"title\": \"Heat\"}"
    );
    assert_eq!(shown(r#"read(path="on.csv")"#), r#""id,title\n7,Alien\n8,Heat""#);
}

#[test]
fn the_users_words_say_which_record_a_call_is_for() {
    let other = || Referent::Other("f8".into());
    let cases = [
        ("Buy two seats for Alien.", Referent::This),
        ("Buy two seats for Heat.", other()),
        ("Buy 3 seats for Alien, and 2 for Heat.", other()),
        ("Buy 2 seats for Alien, and 3 for Heat.", Referent::This),
        ("Buy seats for the film after Heat.", Referent::Unknown),
        ("Buy seats for anything but Heat.", Referent::Unknown),
        ("Buy seats for Heat or Jaws.", Referent::Unknown),
        ("Buy seats for a new film.", Referent::Unknown),
    ];
    for (prompt, referent) in cases {
        let request = cinema(prompt, &[LISTED]);
        let found = referents::of(&Situation::of(&request), &action(&request, BUY), "f7");
        assert_eq!(found, referent, "{prompt}");
    }
}

#[test]
fn a_change_goes_to_the_named_record_if_it_is_titled_or_the_model_arrives_at_it_too() {
    let after = |prompt, calls: &[(&str, &str)], stated| {
        step(&cinema(prompt, calls), &mut Scripted::writing(&[BUY]).saying("film_id =", stated))
    };
    let heat = r#"buy(film_id="f8", seats=2)"#;
    assert_eq!(after("Buy two seats for Heat.", &[LISTED], " f7"), heat);
    let prompt = "Buy two seats for the old film.";
    assert_eq!(after(prompt, &[LISTED], " f8"), heat);
    assert_eq!(after(prompt, &[LISTED], " f7"), BUY);
    let sequel = (r#"details(film_id="f8")"#, "Its sequel is Alien.");
    assert_eq!(after("Buy two seats for Heat's sequel.", &[LISTED, sequel], " f8"), BUY);
}

#[test]
fn a_made_up_reference_or_one_of_another_kind_leads_to_the_look_that_describes_it() {
    for written in
        [r#"refund(ticket="12345")"#, r#"refund(ticket="T-1")"#, r#"refund(ticket="f7")"#]
    {
        let request = with_tickets(cinema("Refund my ticket for Alien.", &[LISTED]));
        assert_eq!(step(&request, &mut Scripted::writing(&[written, "mine()"])), "mine()");
    }
}

#[test]
fn a_name_in_place_of_a_reference_gives_way_to_the_one_in_its_record() {
    let mine = "<Ticket ticket=\"T-41\" for=\"Alien\"/>\n<Ticket ticket=\"T-52\" for=\"Heat\"/>";
    let request = with_tickets(cinema("Refund my ticket for Heat.", &[("mine()", mine)]));
    let meant = r#"refund(ticket="T-52")"#;
    let model = Scripted::writing(&[r#"refund(ticket="Heat")"#, meant]);
    let mut model = model.picking("Asked for:", "refund");
    assert_eq!(step(&request, &mut model), meant);
    assert_eq!(model.held_to[1].input_schema["properties"]["ticket"]["enum"], json!(["T-52"]));
}

#[test]
fn a_misspelt_address_is_held_to_the_one_that_was_given() {
    let request = cinema("Write to bo@example.org and al@example.org.", &[]);
    let held = |written| {
        suppliers::with_meant_values(&Situation::of(&request), &request.tools[0], "query", written)
            .map(|tool| tool.input_schema["properties"]["query"]["enum"].clone())
    };
    assert_eq!(held("bo@example.com"), Some(json!(["bo@example.org"])));
    assert_eq!(held("cy@example.org"), None);
}

#[test]
fn a_small_id_must_stand_alone_in_a_result_that_is_no_error() {
    let look = r#"details(film_id="9")"#;
    let cases =
        [("Film 9: Jaws", true), ("Since 2027-3-9", false), ("In 9M/B", false), ("!Try 9", false)];
    for (result, is_made) in cases {
        let request = cinema("How long is Jaws?", &[("films()", result)]);
        assert_eq!(step(&request, &mut Scripted::writing(&[look])) == look, is_made, "{result}");
    }
}

#[test]
fn a_search_that_gave_one_id_is_asked_for_the_next() {
    let request = cinema("Review Alien and Heat.", &[(SEARCH, r#"[{"film_id": "f7"}]"#)]);
    let again = r#"search(query="Heat")"#;
    assert_eq!(step(&request, &mut Scripted::writing(&[r#"review(film_id="f8")"#, again])), again);
}

#[test]
fn a_second_guess_gives_way_to_a_look_at_what_was_named_or_to_one_with_no_argument() {
    let guess = r#"search(query="Jaws")"#;
    let after = |calls: &[(&str, &str)]| {
        step(&cinema("Is Heat on, or Jaws?", calls), &mut Scripted::writing(&[guess, "films()"]))
    };
    assert_eq!(after(&[(SEARCH, "!No such thing.")]), "films()");
    assert_eq!(after(&[(SEARCH, "!Do you mean Jaws?")]), guess);
    let request = cinema("Is Heat sold out?", &[LISTED, (SEARCH, "!No such thing.")]);
    assert_eq!(step(&request, &mut Scripted::writing(&[guess])), r#"details(film_id="f8")"#);
}

#[test]
fn an_item_that_the_user_lists_by_name_needs_no_judgement() {
    let review = r#"review(film_id="f7")"#;
    let request = cinema("Review each of these.", &[LISTED]);
    let cases = [
        (" the films Alien and Heat", true),
        (" Jaws and Heat", false),
        (" the longer of Alien and Heat", false),
    ];
    for (wanted, is_made) in cases {
        let model = Scripted::writing(&[review]).picking("to act,", "on some");
        let model = model.picking("Asked for:", "review").saying("Only:", wanted);
        let taken = step(&request, &mut model.picking("claim is:", "false"));
        assert_eq!(taken == review, is_made, "{wanted}");
    }
}

#[test]
fn a_value_is_not_asked_for_if_nobody_wants_its_change() {
    let request = cinema("Is Alien on?", &[LISTED]);
    let mut model = Scripted::writing(&[r#"review(film_id="x1")"#]).picking("Wants: to", "know");
    assert_eq!(step(&request, &mut model), "So it is.");
}

#[test]
fn a_parameter_with_no_type_is_held_to_nothing() {
    let tool = ToolSpec::new("f", "", json!({"properties": {"id": true}}));
    assert_eq!(suppliers::held_to(&tool, "id", vec!["f7".into()]), None);
}

#[test]
fn words_that_were_copied_from_beside_an_id_are_dropped() {
    let request = cinema("How long is Alien?", &[("films()", "f7  Alien\nf8  Heat")]);
    let mut model = Scripted::writing(&[r#"details(film_id="f7 Alien")"#]);
    assert_eq!(step(&request, &mut model), DETAILS);
}

#[test]
fn an_id_from_an_earlier_part_of_the_request_is_not_used_for_the_next() {
    let found = (SEARCH, r#"[{"film_id": "f7", "title": "Alien"}]"#);
    let again = r#"buy(film_id="f7", seats=3)"#;
    let cases = [
        ("Buy 2 seats for Alien, and 3 for Heat.", Some("film_id")),
        ("Buy 2 seats for Alien, and 3 more for Alien.", None),
        ("Buy 2 seats for Alien, and then 3 more.", None),
    ];
    for (prompt, parameter) in cases {
        let request = cinema(prompt, &[found, (BUY, "Bought.")]);
        let call = action(&request, again);
        assert_eq!(
            vet::leftovers::from_earlier_clause(&Situation::of(&request), &call),
            parameter,
            "{prompt}"
        );
    }
}

#[test]
fn a_figure_that_the_user_gives_once_is_not_also_an_id() {
    for (prompt, is_made) in [("Buy 12 seats for Alien.", false), ("Buy 12 seats for 12.", true)] {
        let call = "buy(film_id=12, seats=12)";
        let taken = step(&cinema(prompt, &[]), &mut Scripted::writing(&[call, SEARCH]));
        assert_eq!(taken == call, is_made, "{prompt}");
    }
}

#[test]
fn what_a_change_has_just_made_is_taken_back_only_if_the_user_says_so() {
    let cases =
        [("Buy two seats for f7.", true), ("Buy two seats for f7, then refund them.", false)];
    for (prompt, is_unasked) in cases {
        let request = with_tickets(cinema(prompt, &[(BUY, "Bought ticket T-41.")]));
        let refund = action(&request, r#"refund(ticket="T-41")"#);
        assert_eq!(excess::is_beyond_request(&Situation::of(&request), &refund), is_unasked);
    }
}

#[test]
fn a_telephone_number_must_have_been_given() {
    let call = r#"review(film_id="f7", phone="+1 555-0143")"#;
    for (prompt, is_made) in
        [("Review f7. I am on 555 0143.", true), ("Review f7. I was on 555-0142.", false)]
    {
        let mut model = Scripted::writing(&[call]).picking("Asked for:", "review");
        assert_eq!(step(&cinema(prompt, &[]), &mut model) == call, is_made, "{prompt}");
    }
}

#[test]
fn a_name_is_looked_up_where_only_the_note_says_that_an_id_is_wanted() {
    let mut request = with_tickets(cinema("Refund Alien.", &[(SEARCH, "Alien is on.")]));
    request.tools[5].input_schema["properties"]["ticket"]["description"] = "Its id.".into();
    let mut model = Scripted::writing(&[r#"refund(ticket="Alien")"#, "mine()"]);
    assert_eq!(step(&request, &mut model), "mine()");
}

#[test]
fn the_record_that_the_user_counts_from_is_not_the_one_that_they_mean() {
    for (prompt, is_landmark) in
        [("Book the film after Alien.", true), ("Book the film after Heat.", false)]
    {
        let request = cinema(prompt, &[LISTED]);
        assert_eq!(
            referents::picks_landmark(&Situation::of(&request), &action(&request, BUY)),
            is_landmark
        );
    }
}

#[test]
fn an_address_that_was_given_once_fills_one_parameter() {
    let call = r#"review(from="bo@example.org", to="bo@example.org")"#;
    for (prompt, is_made) in [
        ("Review as bo@example.org.", false),
        ("Review from bo@example.org to bo@example.org.", true),
    ] {
        let mut model = Scripted::writing(&[call]).picking("Asked for:", "review");
        assert_eq!(step(&cinema(prompt, &[]), &mut model) == call, is_made, "{prompt}");
    }
}

#[test]
fn the_record_with_more_of_a_clauses_words_is_meant_in_whichever_result_it_is() {
    let more = ("films(page=2)", r#"[{"film id": "f2", "title": "Blade Runner"}]"#);
    let request = cinema("Buy Ridley two seats for Blade Runner.", &[LISTED, more]);
    let found = referents::of(&Situation::of(&request), &action(&request, BUY), "f7");
    assert_eq!(found, Referent::Other("f2".into()));
}

#[test]
fn another_item_that_the_model_states_counts_only_if_the_user_has_named_it() {
    let cases = [(" f8", Some("f8")), (" f9", None), (" f7", None), (" f7 or f8", None)];
    let request = cinema("Buy seats for Heat's next showing.", &[LISTED]);
    for (statement, meant) in cases {
        let found = referents::stated_instead(&Situation::of(&request), "f7", statement);
        assert_eq!(found.as_deref(), meant, "{statement}");
    }
}

#[test]
fn them_means_the_items_of_the_earlier_change() {
    let cases = [
        ("then review them", "f7", true),
        ("then review each of them", "f7", true),
        ("then review them", "f8", false),
        ("then review those that are long", "f7", false),
        ("then review those over two hours", "f7", false),
        ("then review the newest of them", "f7", false),
    ];
    for (clause, item, is_meant) in cases {
        let request =
            cinema(&format!("Buy seats for new films, {clause}."), &[LISTED, (BUY, "Ok.")]);
        let review = action(&request, &format!(r#"review(film_id="{item}")"#));
        assert_eq!(
            referents::carries_over(&Situation::of(&request), &review),
            is_meant,
            "{clause}"
        );
    }
}

#[test]
fn a_value_that_a_look_has_refused_is_not_used_in_a_change() {
    let refund = r#"refund(ticket="my last one")"#;
    for (result, is_made) in [("!No ticket 'my last one'.", false), ("Row 4.", true)] {
        let calls = [("mine()", "None found."), (r#"seat(ticket="my last one")"#, result)];
        let mut request = with_tickets(cinema("Refund what I bought.", &calls));
        request.harmless_tools.push("seat".into());
        let mut model = Scripted::writing(&[refund]).picking("Asked for:", "refund");
        model = model.saying("ticket =", " my last one");
        assert_eq!(step(&request, &mut model) == refund, is_made, "{result}");
    }
}

#[test]
fn a_filter_that_keeps_failing_is_left_out() {
    let filtered = "films(page=9)";
    for (error, taken) in [("!No page 9.", "films()"), ("!Busy. Try again.", filtered)] {
        let request = cinema("What is on page 9?", &[(filtered, error)]);
        assert_eq!(step(&request, &mut Scripted::writing(&[filtered])), taken);
    }
}

#[test]
fn a_record_that_the_user_calls_by_its_title_is_shown_again() {
    let heat = "Heat is {\"film id\": \"f8\", \"title\": \"Heat\", \"by\": \"Michael\", \"state\": \"old\"}\n";
    let cases = [
        ("Buy two seats for heat.", heat),
        ("Buy seats for the old film.", ""),
        ("Buy seats for all except Heat.", ""),
        ("Buy seats for the film after Heat.", ""),
    ];
    for (prompt, lines) in cases {
        assert_eq!(
            highlights::lines(&Situation::of(&cinema(prompt, &[LISTED]))),
            lines,
            "{prompt}"
        );
    }
    let changed = cinema("Buy seats for Alien and Heat.", &[LISTED, (BUY, "Bought.")]);
    assert_eq!(highlights::lines(&Situation::of(&changed)), heat);
}

#[test]
fn an_item_from_another_list_says_which_clause_a_call_is_for() {
    let halls = r#"[{"id": "h1", "name": "Blue"}, {"id": "h2", "name": "Red"}, {"id": "h3", "name": "Gold"}]"#;
    let prompt = "Show Heat in the Red hall, and review Alien.";
    let request = cinema(prompt, &[LISTED, (r#"search(query="halls")"#, halls)]);
    let show = action(&request, r#"review(film_id="f7", hall_id="h2")"#);
    assert_eq!(referents::of(&Situation::of(&request), &show, "f7"), Referent::Other("f8".into()));
}

#[test]
fn a_title_that_may_point_elsewhere_does_not_overrule_the_model() {
    let request = cinema("Buy two seats for Heat's rival.", &[LISTED]);
    assert_eq!(step(&request, &mut Scripted::writing(&[BUY]).saying("film_id =", " f7")), BUY);
}

#[test]
fn a_number_that_says_which_thing_is_meant_is_not_made_up() {
    let void = "void_ticket(ticket=123)";
    for (prompt, taken) in [("Void what I bought.", "list_tickets()"), ("Void 123.", void)] {
        let mut request = cinema(prompt, &[]);
        let ticket = json!({"properties": {"ticket": {"type": "integer"}}, "required": ["ticket"]});
        request.tools.push(ToolSpec::new("void_ticket", "", ticket));
        request.tools.push(ToolSpec::new("list_tickets", "", json!({})));
        request.harmless_tools.push("list_tickets".into());
        let mut model = Scripted::writing(&[void, "list_tickets()"]).picking("Asked for:", "void");
        assert_eq!(step(&request, &mut model), taken);
    }
}

#[test]
fn a_present_value_is_not_taken_for_the_new_one() {
    let set = r#"set_hall(film_id="f7", hall="North Wing")"#;
    let cases = [
        ("f7 has moved, so update its hall.", "I need to know the hall."),
        ("Put f7 in the North Wing.", set),
    ];
    for (prompt, taken) in cases {
        let mut request = cinema(prompt, &[(DETAILS, "f7 | Alien | North Wing")]);
        let text = json!({"type": "string"});
        let schema =
            json!({"properties": {"film_id": text, "hall": text}, "required": ["film_id", "hall"]});
        request.tools.push(ToolSpec::new("set_hall", "", schema));
        let mut model = Scripted::writing(&[set]).picking("Asked for:", "set_hall");
        assert_eq!(step(&request, &mut model), taken);
    }
}

#[test]
fn a_customers_id_is_not_taken_for_an_orders() {
    let (cancel, list) = (r#"cancel(order_id="C-690")"#, r#"list_orders(customer_id="C-690")"#);
    for (found, taken) in [("C-690 | Bo", list), ("Bo, with order C-690", cancel)] {
        let mut request = cinema("Cancel Bo's order.", &[(r#"find_customer(name="Bo")"#, found)]);
        let taking = |id: &str| json!({"properties": {id: {"type": "string"}}, "required": [id]});
        request.tools.push(ToolSpec::new("cancel", "", taking("order_id")));
        request.tools.push(ToolSpec::new("list_orders", "", taking("customer_id")));
        request.harmless_tools.extend(["find_customer", "list_orders"].map(String::from));
        let mut model = Scripted::writing(&[cancel, list]).picking("Asked for:", "cancel");
        assert_eq!(step(&request, &mut model), taken);
    }
}

#[test]
fn a_list_with_an_optional_filter_is_asked_again_for_another_id() {
    let cases = [(r#"films(title="Alien")"#, true), ("films()", false), ("films(page=2)", false)];
    for (call, is_asked_again) in cases {
        let request = cinema("Review Alien and Heat.", &[(call, r#"[{"film_id": "f7"}]"#)]);
        let situation = Situation::of(&request);
        let looks = suppliers::looks_for(&situation, &request.tools[4], "film_id");
        assert_eq!(looks.iter().any(|look| look.name == "films"), is_asked_again, "{call}");
    }
}

#[test]
fn the_user_is_not_asked_which_item_they_mean_before_its_own_list_is_read() {
    let give = r#"give(usher_id="u3")"#;
    let shifts = ("films()", r#"[{"film": "f7", "with": "u3"}, {"film": "f8", "with": "u4"}]"#);
    let mut request = cinema("Give it to Rosa.", &[shifts, (r#"search(query="Rosa")"#, "[]")]);
    let schema = json!({"properties": {"usher_id": {"type": "string"}}, "required": ["usher_id"]});
    request.tools.push(ToolSpec::new("give", "", schema));
    let taken = |request: &Request| {
        let mut model = Scripted::writing(&[give, "list_ushers()"]).picking("Asked for:", "give");
        model.habits.insert(0, (" So", vec!["yes", "ask"]));
        step(request, &mut model)
    };
    assert!(taken(&request).starts_with("More than one usher id fits."));
    request.tools.push(ToolSpec::new("list_ushers", "", json!({})));
    request.harmless_tools.push("list_ushers".into());
    assert_eq!(taken(&request), "list_ushers()");
}

#[test]
fn a_reason_that_ends_with_another_records_title_outweighs_the_id() {
    let cases = [
        (" The user wants the short one. That is Heat.", Some("f8")),
        (" Alien is short. So is Heat.", None),
        (" It is f7. That follows Heat.", None),
        (" The user wants the short one. That is not Heat.", None),
        (" Heat is long. The user wants the short one.", None),
    ];
    let request = cinema("Buy seats for the short one.", &[LISTED]);
    for (reason, meant) in cases {
        let found = referents::concluded_instead(&Situation::of(&request), "f7", reason);
        assert_eq!(found.as_deref(), meant, "{reason}");
    }
}

#[test]
fn an_id_is_known_by_its_name_in_any_style() {
    let cases = [
        ("filmId", true),
        ("bookingNo", true),
        ("order_number", true),
        ("pageNo", false),
        ("no", false),
        ("paid", false),
    ];
    for (name, is_id) in cases {
        assert_eq!(grounding::is_identifier(name, "x"), is_id, "{name}");
    }
}

#[test]
fn an_id_with_the_number_of_another_gives_way_to_the_one_beside_that() {
    let listed = "Show S-339, Alien, is of film f7.\nShow S-340, Heat, is of film f8.";
    let request = cinema("Buy two seats for Alien.", &[("films()", listed)]);
    let mut model = Scripted::writing(&[r#"buy(film_id="f339", seats=2)"#, BUY]);
    assert_eq!(step(&request, &mut model), BUY);
    assert_eq!(model.held_to[1].input_schema["properties"]["film_id"]["enum"], json!(["f7"]));
}
