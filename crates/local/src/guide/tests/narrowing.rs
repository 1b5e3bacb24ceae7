//! Looks that are narrowed wrongly, or find nothing.

use super::*;

/// The cinema, where films can be listed by their state and their hall.
fn with_filters(prompt: &str, calls: &[(&str, &str)]) -> Request {
    let mut request = cinema(prompt, calls);
    let properties = json!({"status": {"type": "string"}, "hall_id": {"type": "string"}});
    request.tools[1] = ToolSpec::new("films", "", json!({"properties": properties}));
    request
}

#[test]
fn the_state_that_a_record_is_to_get_is_no_filter_for_finding_it() {
    let filtered = r#"films(status="closed")"#;
    let cases = [
        ("Alien has ended, so mark it closed.", "films()"),
        ("Mark Alien as closed and tell Bo.", "films()"),
        ("Set Alien to 'closed' please", "films()"),
        ("Mark the closed films as seen.", filtered),
        ("Flag each film that is closed.", filtered),
        ("Count the closed films, and set Alien to closed.", filtered),
        ("Which films are closed?", filtered),
    ];
    for (prompt, taken) in cases {
        let request = with_filters(prompt, &[]);
        assert_eq!(step(&request, &mut Scripted::writing(&[filtered])), taken, "{prompt}");
    }
}

#[test]
fn a_filter_that_was_picked_at_random_is_dropped_if_nothing_is_found() {
    let halls =
        (SEARCH, r#"[{"hall_id": "h1", "name": "Red"}, {"hall_id": "h2", "name": "Blue"}]"#);
    let look = r#"films(status="new", hall_id="h1")"#;
    let cases = [
        ("Which hall has a new film?", "[]", Some(r#"films(status="new")"#)),
        ("Which hall has a new film?", r#"["f7"]"#, None),
        ("Has the red hall a new film?", "[]", None),
    ];
    for (prompt, result, widened) in cases {
        let request = with_filters(prompt, &[halls, (look, result)]);
        let taken = filters::widened(&Situation::of(&request));
        assert_eq!(taken.map(|look| look.to_string()).as_deref(), widened, "{prompt} {result}");
    }
}

#[test]
fn a_look_finds_nothing_in_any_of_the_usual_words() {
    let cases = [
        ("_Nothing found._", true),
        ("(none)", true),
        ("*No films match that.*", true),
        ("0 films", true),
        ("Film not found.", true),
        ("The search returned no results.", true),
        (r#"{"message": "No films match"}"#, true),
        ("| id | title |\n| --- | --- |", true),
        ("Nothing Sacred", false),
        ("0.5 hours", false),
        ("| id | title |\n| --- | --- |\n| f7 | Alien |", false),
        ("f7: Alien\nf9: not found", false),
    ];
    for (result, is_empty) in cases {
        let request = cinema("Is Alien on?", &[(SEARCH, result)]);
        assert_eq!(Situation::of(&request).is_stuck(), is_empty, "{result}");
    }
}

#[test]
fn after_an_empty_search_the_list_of_what_the_user_speaks_of_comes_first() {
    let mut request = cinema("Which film is about space?", &[(SEARCH, "[]")]);
    request.tools.push(ToolSpec::new("halls", "", json!({})));
    request.harmless_tools.push("halls".into());
    assert_eq!(step(&request, &mut Scripted::writing(&[SEARCH, "halls()", "films()"])), "films()");
}

#[test]
fn an_empty_search_is_made_again_without_the_models_own_words() {
    let request = cinema("Where is Alien on?", &[(r#"search(query="Alien location")"#, "[]")]);
    assert_eq!(step(&request, &mut Scripted::default()), SEARCH);
}

#[test]
fn a_choice_that_only_a_result_has_spoken_of_is_no_filter() {
    let filtered = r#"films(kind="horror")"#;
    for (prompt, taken) in [("What else is on?", "films()"), ("What horror is on?", filtered)] {
        let mut request = cinema(prompt, &[(SEARCH, "Alien: horror")]);
        let kind = json!({"type": "string", "enum": ["horror", "crime"]});
        request.tools[1] = ToolSpec::new("films", "", json!({"properties": {"kind": kind}}));
        assert_eq!(step(&request, &mut Scripted::writing(&[filtered])), taken);
    }
}

#[test]
fn an_empty_search_for_a_name_is_made_again_without_its_other_filters() {
    let request =
        cinema("Move Alien to the red hall.", &[(r#"films(name="Alien", hall="red")"#, "[]")]);
    assert_eq!(step(&request, &mut Scripted::default()), r#"films(name="Alien")"#);
}
