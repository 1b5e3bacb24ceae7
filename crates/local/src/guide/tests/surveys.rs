//! The looks that code makes before the model decides or gives up.

use super::detours::with_look;
use super::*;

const FILMS: (&str, &str) = (
    "films()",
    r#"[{"id": "f7", "title": "Alien", "hall_id": "h2"}, {"id": "f8", "title": "Heat", "hall_id": "h5"}]"#,
);

fn answering(answer: &'static str) -> Scripted {
    Scripted::default()
        .picking("\n", "Answer")
        .picking("Wants: to", "know")
        .saying("Answer:", answer)
}

#[test]
fn a_look_that_speaks_of_an_unseen_word_comes_before_the_answer() {
    let cases = [
        ("Which film has the best rating?", "Lists the ratings.", "scores()"),
        ("Which film has the best rating?", "Lists the snacks.", "Heat."),
        ("Which film is in which hall?", "Lists the halls.", "Heat."),
    ];
    for (prompt, description, taken) in cases {
        let request = with_look(cinema(prompt, &[FILMS]), "scores", description, &[]);
        assert_eq!(step(&request, &mut answering(" Heat.")), taken, "{prompt} {description}");
    }
}

#[test]
fn a_name_that_no_result_has_is_searched_for_and_a_day_is_not() {
    let cases = [
        ("Which film did Noor see?", r#"search(query="Noor")"#),
        ("Noor's film is which?", r#"search(query="Noor")"#),
        ("Which film did Dr. Noor see?", r#"search(query="Noor")"#),
        ("Which film is on Friday?", "Heat."),
        ("Which film comes after Alien?", "Heat."),
    ];
    for (prompt, taken) in cases {
        assert_eq!(step(&cinema(prompt, &[FILMS]), &mut answering(" Heat.")), taken, "{prompt}");
    }
}

#[test]
fn an_id_in_an_answer_is_looked_up_unless_the_user_asks_for_it() {
    for (prompt, taken) in
        [("Where is Heat on?", r#"hall(id="h5")"#), ("What is the id of its hall?", "In h5.")]
    {
        let request = with_look(cinema(prompt, &[FILMS]), "hall", "", &["id"]);
        assert_eq!(step(&request, &mut answering(" In h5.")), taken);
    }
}

#[test]
fn nothing_is_surveyed_once_a_change_is_made() {
    let request =
        cinema("Buy two seats for the film with the best rating.", &[FILMS, (BUY, "Bought.")]);
    let request = with_look(request, "scores", "Lists the ratings.", &[]);
    assert_eq!(step(&request, &mut answering(" Done.")), "Done.");
}

#[test]
fn a_word_that_no_result_will_have_costs_a_bounded_number_of_looks() {
    let mut request =
        cinema("Which film is longest? Answer in French.", &[FILMS, ("a()", "1"), ("b()", "2")]);
    for name in ["a", "b", "c", "d"] {
        request = with_look(request, name, "", &[]);
    }
    request.tools.remove(0);
    assert_eq!(step(&request, &mut answering(" Heat.")), "c()");
}

#[test]
fn a_look_is_owed_too_if_it_takes_only_a_subject_that_another_has_accepted() {
    let shows = (r#"shows(town="Oslo")"#, FILMS.1);
    for (parameter, taken) in [("town", r#"scores(town="Oslo")"#), ("critic", "Heat.")] {
        let mut request = cinema("Which film has the best rating in Oslo?", &[shows]);
        request.tools.retain(|tool| tool.name != "films");
        let request = with_look(request, "shows", "", &["town"]);
        let request = with_look(request, "scores", "Lists the ratings.", &[parameter]);
        assert_eq!(step(&request, &mut answering(" Heat.")), taken);
    }
}

#[test]
fn the_user_is_asked_to_choose_only_once_their_subject_has_been_looked_at() {
    let shows = (r#"shows(town="Oslo")"#, FILMS.1);
    let scores = (r#"scores(town="Oslo")"#, "f7: 3");
    for (calls, start) in [(vec![shows], scores.0), (vec![shows, scores], "More than one")] {
        let request =
            with_look(cinema("Review the good one in Oslo.", &calls), "shows", "", &["town"]);
        let request = with_look(request, "scores", "", &["town"]);
        let mut model =
            Scripted::writing(&[r#"review(film_id="f7")"#]).picking("Asked for:", "review");
        model.habits.insert(0, (" So", vec!["yes", "ask"]));
        let taken = step(&request, &mut model);
        assert!(taken.starts_with(start), "{taken}");
    }
}

#[test]
fn a_named_record_is_looked_at_before_an_answer_that_its_list_cannot_give() {
    let cases = [
        ("Who directed Heat?", r#"details(film_id="f8")"#),
        ("Which hall has Heat?", "Mann."),
        ("Who directed the film after Alien?", "Mann."),
    ];
    for (prompt, taken) in cases {
        assert_eq!(step(&cinema(prompt, &[FILMS]), &mut answering(" Mann.")), taken, "{prompt}");
    }
}

#[test]
fn the_first_field_of_a_record_serves_as_its_id() {
    let list = r#"[{"tag": "f7", "title": "Alien"}, {"tag": "f8", "title": "Heat"}]"#;
    let request = cinema("When is Heat on?", &[("films()", list)]);
    let request = super::detours::with_look(request, "shows", "", &["tag"]);
    let look = closer::look_at_named(&Situation::of(&request));
    assert_eq!(look.unwrap().to_string(), r#"shows(tag="f8")"#);
}

#[test]
fn more_lists_are_read_before_the_user_is_asked_for_an_id_only_if_there_is_a_name_to_find() {
    let calls = [(r#"films(hall="red")"#, "[]"), (r#"search(query="Jaws")"#, "Try the list.")];
    for (prompt, taken) in [
        ("Rate what we saw after Jaws.", "films()"),
        ("Rate what we saw.", "I need to know the film id."),
    ] {
        let mut model = Scripted::writing(&[r#"review(film_id="x123")"#]);
        assert_eq!(step(&cinema(prompt, &calls), &mut model), taken);
    }
}

#[test]
fn records_that_nothing_sets_apart_are_opened_before_one_is_picked() {
    let both = r#"details(film_id="f7"); details(film_id="f8")"#;
    let review = r#"review(film_id="f7")"#;
    for (prompt, taken) in [
        ("Review whichever has subtitles, spaceships or monsters.", both),
        ("Review Alien.", review),
    ] {
        let mut model = Scripted::writing(&[review]).picking("Asked for:", "review");
        assert_eq!(step(&cinema(prompt, &[FILMS]), &mut model), taken, "{prompt}");
    }
}
