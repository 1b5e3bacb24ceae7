//! Ids that nothing marks as such: bare numbers, bare `id` parameters, and those that start a line.

use super::detours::with_look;
use super::mix_ups::with_tool;
use super::references::action;
use super::*;
use crate::guide::grounding::takes_id;
use crate::guide::keys::explain;
use crate::guide::names::Names;

const STAFF: (&str, &str) =
    ("staff_ls()", r#"[{"id": 11, "name": "Bo Li"}, {"id": 12, "name": "Ana Paz"}]"#);

fn with_numbered(mut request: Request, name: &str, parameter: &str) -> Request {
    let schema = json!({"properties": {parameter: {"type": "integer"}}, "required": [parameter]});
    request.tools.push(ToolSpec::new(name, "", schema));
    request
}

#[test]
fn a_number_is_an_id_if_a_look_finds_its_thing_by_it() {
    let cases = [
        ("hall_get", "hall", true),
        ("get_cost", "hall", false),
        ("year_get", "year", false),
        ("find_by_rating", "rating", false),
    ];
    for (look, parameter, is_id) in cases {
        let request = with_numbered(cinema("Shut it.", &[]), look, parameter);
        let mut request = with_numbered(request, "shut", parameter);
        request.harmless_tools.push(look.into());
        explain(&mut request);
        assert_eq!(takes_id(request.tools.last().unwrap(), parameter), is_id, "{look}");
    }
}

#[test]
fn a_number_under_a_role_stands_for_a_person_and_a_count_for_nobody() {
    let request = with_look(cinema("Whose is f7?", &[STAFF]), "staff_ls", "", &[]);
    let names = Names::of(&Situation::of(&request));
    let behind = ["owner", "assignee", "votes", "seats"].map(|label| names.behind(label, "12"));
    assert_eq!(behind, [Some("Ana Paz"), Some("Ana Paz"), None, None]);
}

#[test]
fn a_record_is_judged_with_the_names_behind_its_ids() {
    let films = (
        "films()",
        r#"[{"id": "f7", "owner": 11}, {"id": "f8", "owner": 12}, {"id": "f9", "owner": 11}]"#,
    );
    let request =
        with_look(cinema("Review all of Bo's films.", &[STAFF, films]), "staff_ls", "", &[]);
    let mut model = Scripted::default().saying("for review:", " all films of Bo");
    model.fitting = vec!["Bo Li"];
    let pick = action(&request, r#"review(film_id="f8")"#);
    let sifted = sieve::sift(&mut model, &Situation::of(&request), &pick).unwrap().unwrap();
    assert_eq!((sifted.pick, sifted.others), (sieve::Fit::No, vec!["f7".into(), "f9".into()]));
}

#[test]
fn the_kind_of_a_bare_id_is_in_its_note() {
    let request = with_look(cinema("Drop the late show.", &[]), "agenda", "Has each event.", &[]);
    let mut request = with_tool(request, "drop", &["id"]);
    request.tools.last_mut().unwrap().input_schema["properties"]["id"]["description"] =
        "The event ID".into();
    let calls = [r#"drop(id="late show")"#, "agenda()"];
    assert_eq!(step(&request, &mut Scripted::writing(&calls)), "agenda()");
}

#[test]
fn a_list_is_of_the_things_that_its_last_noun_names() {
    let cases = [
        ("Lists all cinema halls.", true),
        ("Lists halls and seats.", true),
        ("Lists hall bookings.", false),
    ];
    for (description, lists_them) in cases {
        let look = ToolSpec::new("all", description, json!({}));
        assert_eq!(suppliers::lists_kind(&look, "hall_id"), lists_them, "{description}");
    }
}

#[test]
fn an_id_that_other_records_only_refer_to_is_looked_up_before_a_change() {
    let films = ("films()", r#"[{"id": "f7", "hall_id": "h2"}, {"id": "f8", "hall_id": "h5"}]"#);
    let request = with_look(cinema("Shut the red hall.", &[films]), "list_halls", "", &[]);
    let request = with_tool(request, "shut", &["hall_id"]);
    let mut model = Scripted::writing(&[r#"shut(hall_id="h2")"#, "list_halls()"]);
    assert_eq!(step(&request, &mut model), "list_halls()");
}

#[test]
fn a_line_that_starts_with_an_id_can_be_opened() {
    for result in ["[m38] Bo: Door code", "[m37] Ana: Lunch\n[m38] Bo: Door code"] {
        let request = cinema("What is the new door code?", &[("find_mail()", result)]);
        let request = with_look(with_look(request, "find_mail", "", &[]), "open_mail", "", &["id"]);
        let look = closer::look_at_named(&Situation::of(&request));
        assert_eq!(look.unwrap().to_string(), r#"open_mail(id="m38")"#);
    }
}

#[test]
fn a_repeated_look_turns_only_to_ids_like_its_own() {
    let films = ("films()", r#"[{"id": "f7", "on": "2031-03-02"}, {"id": "f8", "hall": "h2"}]"#);
    let request = cinema("Which is longest?", &[films, (DETAILS, "2 h")]);
    let (situation, repeat) = (Situation::of(&request), action(&request, DETAILS));
    let held = leads::with_unused_values(&situation, &request.tools[2], &repeat).unwrap();
    assert_eq!(held.input_schema["properties"]["film_id"]["enum"], json!(["f8"]));
}

#[test]
fn what_a_search_has_found_is_opened_once_the_next_search_finds_nothing() {
    let found = (r#"find_mail(q="trip")"#, "[m37] Ana: Trip\n[m38] Bo: Trip");
    for (second, taken) in
        [("No mail.", r#"open_mail(id="m37"); open_mail(id="m38")"#), ("[m9] Bus", "")]
    {
        let request = cinema("Who wants the bus?", &[found, (r#"find_mail(q="bus")"#, second)]);
        let request = with_look(with_look(request, "find_mail", "", &[]), "open_mail", "", &["id"]);
        let looks = closer::after_vain_search(&Situation::of(&request));
        assert_eq!(Vec::from_iter(looks.iter().map(Action::to_string)).join("; "), taken);
    }
}

#[test]
fn a_bare_id_is_not_taken_from_a_list_of_other_things() {
    let request = cinema("What did Bo write?", &[("agenda()", "[e51] Talk with Bo\n[e52] Lunch")]);
    let request = with_look(with_look(request, "agenda", "", &[]), "list_mail", "", &[]);
    let request = with_look(request, "open_mail", "", &["id"]);
    let mut model = Scripted::writing(&[r#"open_mail(id="e51")"#, "list_mail()"]);
    assert_eq!(step(&request, &mut model), "list_mail()");
}

#[test]
fn a_reply_is_not_taken_for_an_id_that_was_not_asked_for() {
    let mut request = cinema("Get my usual for Alien.", &[(r#"details(film_id="7")"#, "7: Alien")]);
    let talk = [Message::assistant("I need to know the seats."), Message::user("Make it 12.")];
    request.messages.extend(talk.map(Into::into));
    let calls = [r#"buy(film_id="12", seats=2)"#, r#"buy(film_id="7", seats=12)"#];
    assert_eq!(step(&request, &mut Scripted::writing(&calls)), calls[1]);
}

#[test]
fn a_bare_id_that_was_asked_for_is_taken_from_the_reply() {
    let request = cinema("Drop the double of show 17.", &[(r#"show(id="17")"#, "17: Alien")]);
    let mut request = with_tool(with_look(request, "show", "", &["id"]), "drop", &["id"]);
    let talk = [Message::assistant("I need to know the id."), Message::user("42")];
    request.messages.extend(talk.map(Into::into));
    let calls = [r#"drop(id="42")"#, r#"drop(id="17")"#];
    assert_eq!(
        step(&request, &mut Scripted::writing(&calls).picking("Asked for:", "drop")),
        calls[0]
    );
}
