//! Real ids and well-formed dates that are not the ones which the user means.

use super::*;

const REVIEW: &str = r#"review(film_id="f7")"#;
const FILMS: (&str, &str) = (
    "films()",
    r#"[{"id": "f7", "title": "Alien", "state": "on"}, {"id": "f8", "title": "Heat", "state": "on"},
        {"id": "f9", "title": "Jaws", "state": "on"}]"#,
);

/// The request with one more tool, which requires these texts.
pub fn with_tool(mut request: Request, name: &str, parameters: &[&str]) -> Request {
    let texts = parameters.iter().map(|name| (name.to_string(), json!({"type": "string"})));
    let schema = json!({"properties": serde_json::Map::from_iter(texts), "required": parameters});
    request.tools.push(ToolSpec::new(name, "", schema));
    request
}

#[test]
fn nothing_is_changed_if_no_record_is_likely_to_fit() {
    let request = cinema("Review all ended films.", &[FILMS]);
    let mut model = Scripted::writing(&[REVIEW]).picking("Asked for:", "review");
    (model.fitting, model.misfit) = (vec!["ended"], 0.2);
    let taken = step(&request, &mut model.saying("review:", " all ended films"));
    assert!(taken.starts_with("I did not find any film id that fits"), "{taken}");
}

#[test]
fn a_record_with_another_persons_id_is_not_the_named_ones() {
    let person = (SEARCH, r#"[{"id": "cus_T8h", "name": "Bo Li"}]"#);
    let cases = [
        ("cus_P7m", REVIEW, true),
        ("cus_T8h", REVIEW, false),
        ("cus_P7m", r#"give(film_id="f7", to="cus_T8h")"#, false),
    ];
    for (owner, call, is_anothers) in cases {
        let listed = format!(r#"[{{"id": "f7", "owner": "{owner}"}}]"#);
        let request = cinema("See to Bo Li's film.", &[person, ("films()", &listed)]);
        let request = with_tool(request, "give", &["film_id", "to"]);
        let call = references::action(&request, call);
        assert_eq!(owners::is_anothers(&Situation::of(&request), &call, "f7"), is_anothers);
    }
}

#[test]
fn an_id_is_not_set_to_what_it_is_already() {
    let call = r#"set_hall(film_id="f7", hall_id="h1")"#;
    let request = cinema("Set f7 to the big hall.", &[(DETAILS, r#"{"id": "f7", "hall": "h1"}"#)]);
    let mut request =
        with_tool(with_tool(request, "set_hall", &["film_id", "hall_id"]), "halls", &[]);
    request.harmless_tools.push("halls".into());
    let mut model = Scripted::writing(&[call, "halls()"]).picking("Asked for:", "set_hall");
    assert_eq!(step(&request, &mut model), "halls()");
}

#[test]
fn a_day_or_a_time_that_nobody_has_spoken_of_is_asked_for() {
    let shown = (SEARCH, "f7: Alien, 2031-03-11 at 08:30");
    let cases = [
        ("Shift Alien.", r#"shift(film_id="f7", start="2031-03-11 09:00")"#, false),
        ("Shift Alien.", r#"shift(film_id="f7", start="2031-03-12")"#, false),
        ("Shift Alien by half an hour.", r#"shift(film_id="f7", start="2031-03-11 09:00")"#, true),
        ("Shift Alien by a day.", r#"shift(film_id="f7", start="2031-03-12")"#, true),
    ];
    for (prompt, call, is_made) in cases {
        let request = with_tool(cinema(prompt, &[shown]), "shift", &["film_id", "start"]);
        let model = Scripted::writing(&[call]).picking("Asked for:", "shift");
        let taken = step(&request, &mut model.saying("start =", call.split('"').nth(3).unwrap()));
        assert_eq!(taken, if is_made { call } else { "I need to know the start." }, "{prompt}");
    }
}

#[test]
fn a_date_that_the_model_works_out_takes_the_place_of_one_from_today() {
    let calls =
        [r#"shift(film_id="f7", day="2027-01-09")"#, r#"shift(film_id="f7", day="2031-03-18")"#];
    let request = cinema("Shift f7 by a week.", &[(DETAILS, "On 2031-03-11")]);
    let mut model =
        Scripted::writing(&calls).picking("Asked for:", "shift").saying("day =", " 2031-03-18");
    assert_eq!(step(&with_tool(request, "shift", &["film_id", "day"]), &mut model), calls[1]);
}

#[test]
fn a_first_look_goes_to_a_record_with_the_users_name() {
    let named = r#"details(film_id="f8")"#;
    let mut model = Scripted::writing(&[DETAILS, named]);
    assert_eq!(step(&cinema("How long is Heat?", &[FILMS]), &mut model), named);
}

#[test]
fn a_name_that_no_result_has_is_searched_for() {
    for (prompt, taken) in
        [("What did Bo Li see?", r#"search(query="Bo Li")"#), ("Show Alien.", "So it is.")]
    {
        let model = Scripted::writing(&["films()"]).picking("\n", "Answer");
        assert_eq!(step(&cinema(prompt, &[FILMS]), &mut model.picking("Wants: to", "know")), taken);
    }
}

#[test]
fn a_clause_that_names_a_tool_and_a_record_needs_no_reason() {
    let bought = (r#"buy(film_id="f8", seats=2)"#, "Bought.");
    for (prompt, is_made) in [
        ("Buy two for Heat, and review Alien.", true),
        ("Buy two for Alien and Heat, and review Jaws.", false),
    ] {
        let mut model =
            Scripted::writing(&[REVIEW]).picking("Asked for:", "review").picking(" So", "no");
        assert_eq!(
            step(&cinema(prompt, &[FILMS, bought]), &mut model) == REVIEW,
            is_made,
            "{prompt}"
        );
    }
}

#[test]
fn the_users_words_are_read_as_they_mean_them() {
    assert!(orders::prefers("turn on the fan", "turn_on", "turn_off"));
    assert!(orders::prefers("turn off the fan", "turn_off", "turn_on"));
    let clauses = Vec::from_iter(orders::clauses("On March 14, 2031, buy 2, then go"));
    assert_eq!(clauses, ["On March 14, 2031", "buy 2", "", " go"]);
    assert_eq!(
        conditions::without_inability("I can't find it. Not that one."),
        " it. Not that one."
    );
}

#[test]
fn a_change_that_waited_for_a_look_is_made_when_the_model_only_reports_it() {
    let model =
        Scripted::writing(&[REVIEW]).picking("\n", "Answer").picking("Asked for:", "review");
    let mut model = model.saying("Answer:", " I have reviewed Alien.");
    assert_eq!(step(&cinema("Review Alien.", &[FILMS]), &mut model), REVIEW);
}

#[test]
fn the_results_of_several_looks_are_sorted_as_a_list() {
    let looks = [
        (DETAILS, "Title: Alien\nShown: 2031-04-09"),
        (r#"details(film_id="f8")"#, "Title: Heat\nShown: 2031-03-27"),
        (r#"details(film_id="f9")"#, "Title: Jaws\nShown: 2031-04-06"),
    ];
    let request = cinema("Which has gone longest without a show?", &looks);
    let situation = Situation::of(&request);
    let steps = scratchpad::draft(&Guidance::default(), &situation);
    let mut model = Scripted::default().picking("with the", "latest");
    let line = ranking::line(&situation, &mut model, &steps).unwrap();
    assert!(
        line.starts_with("Sorted by Shown, earliest first: f8 Heat (2031-03-27); f9"),
        "{line}"
    );
}

#[test]
fn an_id_that_a_look_has_not_found_is_kept_out_of_a_change() {
    for (error, is_made) in [("!Film f7 not found.", false), ("!Film f7 has no details yet.", true)]
    {
        let request = cinema("Review Alien.", &[FILMS, (DETAILS, error)]);
        let mut model = Scripted::writing(&[REVIEW]).picking("Asked for:", "review");
        assert_eq!(step(&request, &mut model) == REVIEW, is_made, "{error}");
    }
}

#[test]
fn an_id_from_a_role_that_nobody_has_spoken_of_is_not_taken() {
    let listed = ("films()", r#"[{"id": "f7", "director": "u1"}, {"id": "f8", "director": "u2"}]"#);
    let cases = [
        ("Invite Bo to f7.", "user_id", "u1", true),
        ("Invite the director of f7.", "user_id", "u1", false),
        ("Invite Bo to f7.", "director_id", "u1", false),
        ("Invite Bo to the first.", "film_id", "f7", false),
    ];
    for (prompt, parameter, id, is_refused) in cases {
        let request = cinema(prompt, &[listed]);
        let found = owners::is_in_another_role(&Situation::of(&request), parameter, id);
        assert_eq!(found, is_refused, "{prompt} {parameter}");
    }
}

#[test]
fn a_placeholder_for_a_folder_is_not_sent() {
    let call = r#"erase(path="/path/to/alien.mp4")"#;
    for (prompt, is_made) in [("Erase alien.mp4.", false), ("Erase /path/to/alien.mp4.", true)] {
        let request = with_tool(cinema(prompt, &[]), "erase", &["path"]);
        let mut model = Scripted::writing(&[call]).picking("Asked for:", "erase");
        assert_eq!(step(&request, &mut model) == call, is_made, "{prompt}");
    }
}

#[test]
fn a_choice_that_the_user_has_said_replaces_another_unless_it_may_be_the_present_one() {
    let cases = [
        ("pay", "Bo left a gift card for f7.", "GIFT_CARD"),
        ("pay", "Bo left coins for f7.", "CASH"),
        ("pay", "Bo has no gift card, and left coins for f7.", "CASH"),
        ("pay", "Bo left a gift card or a check for f7.", "CASH"),
        ("set_payment", "Bo's gift card is empty. Use coins for f7.", "CASH"),
    ];
    for (name, prompt, method) in cases {
        let choices = json!({"enum": ["CASH", "CHECK", "GIFT_CARD"]});
        let schema = json!({"properties": {"method": choices}, "required": ["method"]});
        let mut request = cinema(prompt, &[]);
        let tool = ToolSpec::new(name, "", schema);
        request.tools.push(tool.clone());
        let mut call = super::references::action(&request, &format!(r#"{name}(method="CASH")"#));
        let (guidance, situation) = (Guidance::default(), Situation::of(&request));
        vet::Vetter::new(&guidance, &situation).prune(&tool, &mut call);
        assert_eq!(call.arguments["method"], method, "{prompt}");

        let noted = format!(r#"{name}(method="CASH", note="Bo")"#);
        let mut call = super::references::action(&request, &noted);
        vet::Vetter::new(&guidance, &situation).prune(&tool, &mut call);
        assert_eq!(call.arguments["method"], "CASH", "{prompt}");
    }
}

#[test]
fn a_word_is_no_id_for_a_change_where_other_things_have_numbers() {
    let review = r#"review(film_id="Alien")"#;
    for (halls, is_sound) in
        [(r#"[{"hall_id": "h2"}]"#, false), (r#"[{"hall_id": "grand"}]"#, true)]
    {
        let mut request = cinema("Review Alien.", &[(r#"search(query="halls")"#, halls)]);
        request.tools.retain(|tool| ["search", "review"].contains(&&tool.name[..]));
        let call = super::references::action(&request, review);
        let (guidance, situation) = (Guidance::default(), Situation::of(&request));
        let vetter = vet::Vetter::new(&guidance, &situation);
        assert_eq!(
            vetter.fault_of_planned(&request.tools[1], &call).is_none(),
            is_sound,
            "{halls}"
        );
    }
}

#[test]
fn a_colon_from_before_an_id_is_dropped() {
    let request =
        cinema("How long is Alien?", &[("films()", r#"[{"id": "f7", "title": "Alien"}]"#)]);
    assert_eq!(step(&request, &mut Scripted::writing(&[r#"details(film_id=":f7")"#])), DETAILS);
}

#[test]
fn a_name_is_dropped_from_an_id_unless_a_result_has_both_as_one_id() {
    let written = r#"details(film_id="f7 Alien")"#;
    for (list, taken) in
        [(r#"{"shown": ["f7 Alien"]}"#, DETAILS), (r#"{"id": "f7 Alien"}"#, written)]
    {
        let request = cinema("How long is it?", &[("films()", list)]);
        assert_eq!(step(&request, &mut Scripted::writing(&[written])), taken);
    }
}

#[test]
fn after_a_reply_a_change_is_for_the_item_of_the_request_unless_the_reply_names_another() {
    let first = (SEARCH, r#"[{"film_id": "f7", "title": "Alien"}]"#);
    let later = ("films()", r#"[{"film_id": "f8", "title": "Heat"}]"#);
    let stray = r#"buy(film_id="f8", seats=2)"#;
    for (reply, taken) in [("Two.", BUY), ("Two, for Heat.", stray)] {
        let mut request = cinema("Buy seats for Alien.", &[first]);
        request.messages.push(Message::assistant("I need to know the seats.").into());
        request.messages.extend(cinema(reply, &[later]).messages);
        let mut model = Scripted::writing(&[stray, BUY]).saying("seats =", " 2");
        assert_eq!(step(&request, &mut model), taken, "{reply}");
    }
}

#[test]
fn an_id_gets_the_case_that_it_has_in_the_results() {
    let request = cinema("How long is Alien?", &[("films()", "F7: Alien\nF8: Heat")]);
    assert_eq!(step(&request, &mut Scripted::writing(&[DETAILS])), r#"details(film_id="F7")"#);
}
