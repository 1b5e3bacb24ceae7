//! What code works out for the model: the order of a list, a count of days, a date and an amount.

use super::*;
use crate::guide::{days, ranking};

const PRICED: (&str, &str) = (
    "films()",
    r#"[{"id": "f7", "title": "Alien", "price": "£12", "on": "2031-03-02"},
        {"id": "f8", "title": "Heat", "price": "£9.50", "on": "2031-04-11"},
        {"id": "f9", "title": "Jaws", "price": "£1,100", "on": "2031-02-20"}]"#,
);

fn steps(request: &Request) -> Draft {
    scratchpad::draft(&Guidance::default(), &Situation::of(request))
}

#[test]
fn a_list_is_sorted_by_the_field_and_from_the_end_that_the_model_names() {
    let cases = [
        (
            "Which is cheapest?",
            ("price", "lowest"),
            "Sorted by price, lowest first: f8 Heat (£9.50); f7 Alien (£12); f9 Jaws (£1,100)\n",
        ),
        (
            "Sort them by date.",
            ("on", "latest"),
            "Sorted by on, latest first: f8 Heat (2031-04-11); f7 Alien (2031-03-02); f9 Jaws (2031-02-20)\n",
        ),
        ("Which is the longest?", ("title", "highest"), ""),
        ("What does Heat cost?", ("price", "lowest"), ""),
    ];
    for (prompt, (field, end), line) in cases {
        let request = cinema(prompt, &[PRICED]);
        let mut model = Scripted::default().picking("is \"", field).picking("with the", end);
        let written = ranking::line(&Situation::of(&request), &mut model, &steps(&request));
        assert_eq!(written.unwrap(), line, "{prompt}");
    }
}

#[test]
fn values_in_different_units_and_half_a_list_are_not_sorted() {
    let lists = [
        r#"[{"id": "f7", "lasts": "95 min"}, {"id": "f8", "lasts": "2 h"}]"#,
        r#"[{"id": "f7", "price": "$9"}, {"id": "f8", "price": "€8"}]"#,
        r#"[{"id": "f7", "price": 9}, {"id": "f8"}]"#,
        r#"{"films": [{"id": "f7", "price": 9}, {"id": "f8", "price": 8}], "next_page": 2}"#,
    ];
    for list in lists {
        let request = cinema("Which is the smallest?", &[("films()", list)]);
        let mut model = Scripted::default();
        let written = ranking::line(&Situation::of(&request), &mut model, &steps(&request));
        assert_eq!(written.unwrap(), "", "{list}");
    }
}

#[test]
fn days_are_counted_between_the_dates_that_the_model_picks() {
    let counted = Some("From 2031-02-20 to 2031-04-11 is 50 days.\n");
    let cases = [
        ("How many days after Jaws is Heat on?", " It is 21 days later.", counted),
        ("How long is it from Jaws to Heat?", " 21 days.", counted),
        ("How long is Heat?", " It lasts 2 hours.", None),
        ("When is Heat on?", " In 21 days.", None),
    ];
    for (prompt, answer, line) in cases {
        let request = cinema(prompt, &[PRICED]);
        let model = Scripted::default().picking("Start date:", "2031-04");
        let mut model = model.picking("End date:", "2031-02");
        let written = days::count(&Situation::of(&request), &mut model, &steps(&request), answer);
        assert_eq!(written.unwrap().as_deref(), line, "{prompt}");
    }
}

/// The cinema with a change that takes a date, and one that takes an amount to add.
fn with_bookings(mut request: Request) -> Request {
    let day = json!({"properties": {"date": {"type": "string"}}, "required": ["date"]});
    let sum = json!({"properties": {"sum": {"type": "integer"}}, "required": ["sum"]});
    request.tools.push(ToolSpec::new("hire", "", day));
    request.tools.push(ToolSpec::new("top_up_card", "", sum));
    request.tools.push(ToolSpec::new("get_card", "", json!({})));
    request.harmless_tools.push("get_card".into());
    request
}

#[test]
fn a_date_from_a_result_gives_way_to_the_users_if_the_model_arrives_at_it() {
    let copied = r#"hire(date="2031-03-02")"#;
    for (stated, call) in [(" 2031-05-28", r#"hire(date="2031-05-28")"#), (" 2031-03-02", copied)] {
        let request = with_bookings(cinema("Hire the hall on 28 May 2031.", &[PRICED]));
        let model = Scripted::writing(&[copied]).picking("Asked for:", "hire");
        assert_eq!(step(&request, &mut model.saying("date =", stated)), call);
    }
}

#[test]
fn todays_date_is_not_assumed() {
    let today = days::dates_in(&scratchpad::today())[0];
    let call: &str = format!(r#"hire(date="{today}")"#).leak();
    let cases = [("Hire the hall.", "I need to know the date."), ("Hire it for tonight.", call)];
    for (prompt, taken) in cases {
        let model = Scripted::writing(&[call]).picking("Asked for:", "hire");
        let request = with_bookings(cinema(prompt, &[]));
        assert_eq!(step(&request, &mut model.saying("date =", call)), taken);
    }
}

#[test]
fn the_present_level_is_looked_up_before_a_top_up_to_another() {
    let call = "top_up_card(sum=50)";
    for (prompt, taken) in [("Top my card up to 50.", "get_card()"), ("Top it up by 50.", call)] {
        let mut model = Scripted::writing(&[call, "get_card()"]).picking("Asked for:", "top");
        assert_eq!(step(&with_bookings(cinema(prompt, &[])), &mut model), taken);
    }
}

#[test]
fn a_call_gets_its_own_items_figure_from_a_statement_of_several() {
    let request = cinema("Buy 2 seats for f8, and twice as many for f7.", &[]);
    let mut model = Scripted::writing(&[BUY]).saying("seats =", " 2 for f8, and 4 for f7");
    assert!(step(&request, &mut model).starts_with(r#"buy(film_id="f7", seats=4)"#));
}

#[test]
fn a_date_with_a_year_from_nowhere_gets_the_users() {
    let cases = [
        ("Hire the hall on 1 August 2033.", r#"hire(date="2033-08-01")"#),
        ("Hire the hall ten years before 1 August 2033.", r#"hire(date="2023-08-01")"#),
    ];
    for (prompt, taken) in cases {
        let model =
            Scripted::writing(&[r#"hire(date="2023-08-01")"#]).saying("date =", " 2023-08-01");
        let request = with_bookings(cinema(prompt, &[]));
        assert_eq!(step(&request, &mut model.picking("Asked for:", "hire")), taken);
    }
}

#[test]
fn a_difference_is_not_set_as_the_level() {
    let set = r#"set_price(film_id="f7", price=2)"#;
    for (prompt, taken) in [("Make f7 cost 2 pounds more.", DETAILS), ("Make f7 cost 2.", set)] {
        let mut request = cinema(prompt, &[]);
        let properties = json!({"film_id": {"type": "string"}, "price": {"type": "number"}});
        let schema = json!({"properties": properties, "required": ["film_id", "price"]});
        request.tools.push(ToolSpec::new("set_price", "", schema));
        let mut model = Scripted::writing(&[set]).picking("Asked for:", "set_price");
        assert_eq!(step(&request, &mut model), taken);
    }
}

#[test]
fn a_second_opinion_that_would_leave_a_setting_as_it_is_does_not_overrule_the_steps() {
    let prices = ("films()", r#"[{"id": "f7", "price": 35}, {"id": "f8", "price": 60}]"#);
    let (right, kept) =
        (r#"set_price(film_id="f8", price=35)"#, r#"set_price(film_id="f8", price=60)"#);
    for (written, stated) in [(right, " 60"), (kept, " 35")] {
        let mut request = cinema("Give f8 the price of f7.", &[prices]);
        let properties = json!({"film_id": {"type": "string"}, "price": {"type": "number"}});
        let schema = json!({"properties": properties, "required": ["film_id", "price"]});
        request.tools.push(ToolSpec::new("set_price", "", schema));
        let model = Scripted::writing(&[written]).picking("Asked for:", "set_price");
        assert_eq!(step(&request, &mut model.saying("price =", stated)), right, "{written}");
    }
}

#[test]
fn another_items_figure_does_not_replace_one_that_the_statement_has_too() {
    let request = cinema("Buy 2 seats for f7, and twice as many for f8.", &[]);
    let mut model =
        Scripted::writing(&[BUY]).saying("seats =", " 2 for Alien and seats = 4 for Heat");
    assert!(step(&request, &mut model).starts_with(BUY));
}

#[test]
fn a_stated_value_ends_where_the_next_parameter_starts() {
    for stated in [" 2 and row = 5", " 2, `row` = 5", " 1 + 1 = 2; row=5"] {
        let mut model = Scripted::writing(&[BUY]).saying("seats =", stated);
        assert_eq!(step(&cinema("Buy two seats for f7 in row 5.", &[]), &mut model), BUY);
    }
}

#[test]
fn an_id_under_a_short_name_is_not_taken_from_an_amount() {
    let number = json!({"type": "integer", "description": "The customer number"});
    let properties = json!({"cust": number, "euros": {"type": "integer"}});
    let schema = json!({"properties": properties, "required": ["cust", "euros"]});
    for (call, is_made) in [("tip(cust=5, euros=5)", false), ("tip(cust=67, euros=5)", true)] {
        let mut request = cinema("Tip Bo 5 euros.", &[(SEARCH, "cust 67: Bo")]);
        request.tools.push(ToolSpec::new("tip", "", schema.clone()));
        let mut model = Scripted::writing(&[call]).picking("Asked for:", "tip").saying(" =", " 5");
        assert_eq!(step(&request, &mut model) == call, is_made, "{call}");
    }
}

#[test]
fn an_oldest_item_is_found_by_its_date_and_a_cheapest_by_its_price() {
    let cases = [
        ("Which is the oldest?", "Sorted by on, earliest first: f9"),
        ("Which is the cheapest?", "Sorted by price, lowest first: f8"),
    ];
    for (prompt, start) in cases {
        for favourites in [["price", "on"], ["on", "price"]] {
            let request = cinema(prompt, &[PRICED]);
            let mut model =
                Scripted { habits: vec![("is \"", favourites.into())], ..Default::default() };
            let line = ranking::line(&Situation::of(&request), &mut model, &steps(&request));
            let line = line.unwrap();
            assert!(line.starts_with(start), "{prompt} {favourites:?}: {line}");
        }
    }
}

#[test]
fn a_time_that_the_user_shifts_is_worked_out_from_the_items_own() {
    let shows = ("films()", r#"[{"id": "f7", "at": "17:20"}, {"id": "f8", "at": "19:00"}]"#);
    let retimed = (r#"retime(film_id="f7", time="18:00")"#, "Done.");
    let cases = [
        ("Retime f7 to half an hour earlier.", vec![shows], "16:50"),
        ("Retime f7 to half an hour earlier.", vec![(DETAILS, "Alien starts at 09:10")], "08:40"),
        ("Retime f7 to half an hour earlier.", vec![(DETAILS, "From 09:10 to 11:00")], "16:00"),
        ("Retime f7 to half an hour earlier.", vec![shows, retimed], "16:00"),
        ("Retime f7 to an hour earlier, say 16:00.", vec![shows], "16:00"),
    ];
    for (prompt, calls, time) in cases {
        let request =
            super::mix_ups::with_tool(cinema(prompt, &calls), "retime", &["film_id", "time"]);
        let mut call = super::references::action(&request, r#"retime(film_id="f7", time="16:00")"#);
        shifts::apply(&Situation::of(&request), &mut call);
        assert_eq!(call.arguments["time"], time, "{prompt} {calls:?}");
    }
    let request = cinema("Retime f7 to half an hour earlier.", &[shows]);
    let request = super::mix_ups::with_tool(request, "retime", &["film_id", "time"]);
    let model = Scripted::writing(&[r#"retime(film_id="f7", time="16:00")"#]);
    let taken = step(&request, &mut model.picking("Asked for:", "retime"));
    assert_eq!(taken, r#"retime(film_id="f7", time="16:50")"#);
}

#[test]
fn a_second_date_with_no_year_gets_that_of_the_first_unless_it_would_come_before_it() {
    let cases = [
        ("from 1 August 2033 to 3 August", "2023-08-03", "2033-08-03"),
        ("from 30 December 2033 to 3 January", "2034-01-03", "2034-01-03"),
        ("from 28 December to 3 January 2034", "2033-12-28", "2033-12-28"),
        ("from 1 August 2033 to 3 August 2023", "2023-08-03", "2023-08-03"),
    ];
    for (span, written, taken) in cases {
        let request = with_bookings(cinema(&format!("Hire the hall {span}."), &[]));
        let mut call = super::references::action(&request, &format!(r#"hire(date="{written}")"#));
        let (guidance, situation) = (Guidance::default(), Situation::of(&request));
        vet::Vetter::new(&guidance, &situation).prune(situation.tool("hire").unwrap(), &mut call);
        assert_eq!(call.arguments["date"], taken, "{span}");
    }
}

#[test]
fn a_list_stays_sorted_until_a_change_has_taken_an_item_from_it() {
    for (change, is_sorted) in [(r#"review(film_id="f1")"#, true), (BUY, false)] {
        let request = cinema("Review f1, and buy for the cheapest.", &[PRICED, (change, "Done.")]);
        let line =
            ranking::line(&Situation::of(&request), &mut Scripted::default(), &steps(&request));
        assert_eq!(line.unwrap().starts_with("Sorted by price, lowest first: f8"), is_sorted);
    }
}

#[test]
fn a_shift_leaves_alone_another_date_and_an_end_that_stays() {
    let film = (DETAILS, r#"{"made": "1979-05-25", "start": "10:00", "end": "11:40"}"#);
    let cases = [
        ("Show f7 again two weeks later.", r#"date="2027-03-16""#, r#"date="2027-03-16""#),
        (
            "End f7 30 minutes later.",
            r#"start="10:00", end="11:70""#,
            r#"start="10:00", end="12:10""#,
        ),
    ];
    for (prompt, written, taken) in cases {
        let request = super::mix_ups::with_tool(cinema(prompt, &[film]), "retime", &[]);
        let call =
            |rest| super::references::action(&request, &format!(r#"retime(id="f7", {rest})"#));
        let mut written = call(written);
        shifts::apply(&Situation::of(&request), &mut written);
        assert_eq!(written, call(taken));
    }
}

#[test]
fn a_value_that_a_look_may_well_have_is_looked_for_before_the_user_is_asked() {
    for (odds, taken) in [(0.45, DETAILS), (0.1, "I need to know the seats.")] {
        let mut model = Scripted::writing(&[BUY, DETAILS]);
        model.would_look_up = Some(odds);
        assert_eq!(step(&cinema("Buy my usual seats for f7.", &[]), &mut model), taken);
    }
}

#[test]
fn a_figure_that_its_note_explains_in_the_users_words_is_not_asked_for() {
    for (note, taken) in
        [("1 (single) or 2 (pair)", BUY), ("How many", "I need to know the seats.")]
    {
        let mut request = cinema("Buy a pair for f7.", &[]);
        request.tools[3].input_schema["properties"]["seats"]["description"] = note.into();
        assert_eq!(step(&request, &mut Scripted::writing(&[BUY]).picking(" So", "ask")), taken);
    }
}

#[test]
fn a_first_choice_is_tried_as_the_user_has_given_it() {
    let request = cinema("Buy 2 seats for f7. If that is too many, the most below it.", &[]);
    assert_eq!(step(&request, &mut Scripted::writing(&[BUY]).saying("seats =", " 1")), BUY);
}
