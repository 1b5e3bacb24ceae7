//! Changes to the items of a list, whose records the model judges one at a time.

use super::references::{LISTED, action};
use super::*;

const REVIEWS: [&str; 4] = [
    r#"review(film_id="f7")"#,
    r#"review(film_id="f8")"#,
    r#"review(film_id="f9")"#,
    r#"review(film_id="f6")"#,
];

/// A model that would review each film in turn, and vouches for any.
fn reviewer(wanted: &'static str, fitting: &[&'static str]) -> Scripted {
    let model = Scripted::writing(&REVIEWS).picking("Asked for:", "review");
    Scripted { fitting: fitting.into(), ..model.saying("for review:", wanted) }
}

/// The ids in a step's calls.
fn reviewed(request: &Request, mut model: Scripted) -> String {
    let taken = step(request, &mut model);
    Vec::from_iter(taken.split('"').skip(1).step_by(2)).join(" ")
}

#[test]
fn a_change_is_made_for_just_the_records_that_fit() {
    let all = &["f"][..];
    let cases = [
        ("Review every new film.", " each new film", &["new"][..], "f7 f9 f6"),
        ("Review the old films.", " each old film", &["old"], "f8"),
        ("Review the one with the shark.", " the film with the shark", &["Jaws"], "f9"),
        // The model passes records that lack a word of the user's.
        ("Review all the new films.", " all films", all, "f7 f9 f6"),
        ("Review all films except Alien and Jaws.", " all other films", all, "f8 f6"),
        ("Review all films except Alien and Jaws.", " all but two", all, "f8 f6"),
        ("Review all films apart from the new ones.", " all but new", all, "f8"),
        ("Review all films but keep Alien.", " each film", all, "f8 f9 f6"),
        ("Review all films but Alien.", " each film", all, "f8 f9 f6"),
        ("Buy all films except Alien, and review Alien.", " Alien", &["Alien"], "f7"),
        // Its description is wider than the request.
        ("Review any film with a star and a song.", " a film with a star and a song", all, "f7"),
        ("Review one of the films.", " each film", all, "f7"),
        ("Review two films.", " each film", all, "f7"),
        ("Review a thriller.", " each thriller", all, "f7"),
        ("Review all films made before 1980.", " all films", all, "f7"),
    ];
    for (prompt, wanted, fitting, ids) in cases {
        assert_eq!(
            reviewed(&cinema(prompt, &[LISTED]), reviewer(wanted, fitting)),
            ids,
            "{prompt}"
        );
    }
}

#[test]
fn the_items_of_every_page_are_seen_through_though_the_model_would_stop() {
    let pages = [
        ("films()", r#"[{"id": "f7", "state": "new"}, {"id": "f8", "state": "old"}]"#),
        ("films(page=2)", r#"[{"id": "f9", "state": "new"}]"#),
        (REVIEWS[0], "Done."),
    ];
    let request = cinema("Review every new film.", &pages);
    for (judgement, ids) in [("true", "f9"), ("false", "")] {
        let model = reviewer(" each new film", &["new"]).picking("Done.\n", "Answer");
        let model = model.picking("to act,", "on some").picking("claim is:", judgement);
        assert_eq!(reviewed(&request, model), ids);
    }
}

#[test]
fn all_means_those_of_one_list_that_are_still_to_do() {
    let cases = [
        (r#"{"new": [{"id": "f7"}, {"id": "f8"}], "old": [{"id": "f9"}]}"#, "f7 f8"),
        (r#"[{"id": "f7", "is": "A good movie"}, {"id": "f8", "is": "Heat"}]"#, "f7 f8"),
    ];
    for (list, ids) in cases {
        let request = cinema("Review all my movies.", &[("films()", list)]);
        assert_eq!(reviewed(&request, reviewer(" each movie", &["f"])), ids, "{list}");
    }
    let mut request = cinema("Review Heat.", &[LISTED, (REVIEWS[1], "Done.")]);
    request.messages.push(Message::user("Now review all the films.").into());
    assert_eq!(reviewed(&request, reviewer(" each film", &["f"])), "f7 f9 f6");
}

#[test]
fn a_record_that_does_not_fit_stays_out_when_all_that_fit_are_done() {
    let request = cinema("Review all classic films.", &[LISTED, (REVIEWS[1], "Done.")]);
    assert_eq!(reviewed(&request, reviewer(" each classic film", &["Heat"])), "");
}

#[test]
fn the_user_is_asked_if_their_words_fit_two_records_alike() {
    let request = cinema("Review the new film.", &[LISTED]);
    let asked = step(&request, &mut reviewer(" the new film", &["new"]));
    assert_eq!(asked, "More than one film id fits. Which do you mean:");
}

#[test]
fn a_record_that_is_named_to_point_at_another_does_not_take_its_place() {
    let sequel = (r#"details(film_id="f8")"#, "Its sequel is Alien.");
    let request = cinema("Review Heat's sequel.", &[LISTED, sequel]);
    assert_eq!(reviewed(&request, reviewer(" Heat's sequel", &["Heat"])), "f7");
}

#[test]
fn a_long_list_costs_a_bounded_number_of_questions() {
    let list = Vec::from_iter((0..3000).map(|n| json!({"id": format!("f{n}"), "state": "new"})));
    let request = cinema("Review every new film.", &[("films()", &json!(list).to_string())]);
    let mut model = reviewer(" each new film", &["new"]);
    let sifted = sieve::sift(&mut model, &Situation::of(&request), &action(&request, REVIEWS[0]));
    assert_eq!(sifted.unwrap().unwrap().others.len(), 23);
}

#[test]
fn a_claim_is_judged_on_the_records_that_it_is_about() {
    let request = cinema("Review f7 if it is new.", &[LISTED]);
    let cases = [
        ("f7 is new", vec!["Alien"]),
        ("f7 is as new as Jaws", vec!["Alien", "Jaws"]),
        ("f7 is the newest", vec!["Alien", "Heat", "Jaws"]),
        ("no other film is new", vec!["Alien", "Heat", "Jaws"]),
    ];
    for (claim, titles) in cases {
        let shown =
            focus::facts_for(&Situation::of(&request), &action(&request, REVIEWS[0]), claim);
        let seen = ["Alien", "Heat", "Jaws"].into_iter().filter(|title| shown.contains(title));
        assert_eq!(Vec::from_iter(seen), titles, "{claim}");
    }
}

#[test]
fn a_field_beside_the_list_stays_in_sight() {
    let request =
        cinema("", &[("films()", r#"{"credit": 25, "on": [{"id": "f7"}, {"id": "f8"}]}"#)]);
    let shown = focus::facts_for(&Situation::of(&request), &action(&request, REVIEWS[0]), "");
    assert_eq!(shown, "films() gave {\"credit\": 25}\n {\"id\": \"f7\"}\n");
}

#[test]
fn a_question_is_put_to_the_model_once() {
    let draft = Draft::asking("", "Is it on?".into(), "Answer:");
    let mut memory = Memory::default();
    let mut ask = |draft: &Draft, line| {
        memory.before(&mut Scripted::default().saying(":", line)).line(draft, 9).unwrap()
    };
    assert_eq!(ask(&draft, " Yes."), " Yes.");
    assert_eq!(ask(&draft, " No."), " Yes.");
    assert_eq!(ask(&Draft::asking("", "Is it off?".into(), "Answer:"), " No."), " No.");
}

#[test]
fn a_list_in_which_nothing_fits_gives_way_to_another_look() {
    let request = cinema("Review the western.", &[LISTED]);
    let mut model = reviewer(" the western", &["western"]);
    model.calls.push(r#"search(query="western")"#);
    assert_eq!(step(&request, &mut model), r#"search(query="western")"#);
    let request = cinema("Review the western.", &[(r#"search(query="western")"#, "[]"), LISTED]);
    let mut model = reviewer(" the western", &["western"]);
    model.calls.extend([r#"search(query="western")"#, "films()", r#"details(film_id="x1")"#]);
    let answer = step(&request, &mut model);
    assert_eq!(answer, "I did not find any film id that fits, so I have not changed anything.");
}

#[test]
fn a_line_of_plain_text_with_the_users_name_is_shown_again() {
    let rows = "f7 in Mill Street\nf8 in Ferry Lane\nf9 in Mill Street";
    for (place, shown) in
        [("Ferry Lane", "Ferry Lane is in: f8 in Ferry Lane\n"), ("Mill Street", "")]
    {
        let request = cinema(&format!("What is on in {place}?"), &[("films()", rows)]);
        assert_eq!(highlights::lines(&Situation::of(&request)), shown);
    }
}

#[test]
fn the_users_word_in_one_records_details_counts_once_all_have_been_looked_at() {
    let films = ("films()", r#"[{"id": "f7", "by": "Bo"}, {"id": "f8", "by": "Bo"}]"#);
    let looks = [
        films,
        (r#"details(film_id="f8")"#, r#"{"about": "A robbery"}"#),
        (DETAILS, r#"{"about": "A spaceship"}"#),
    ];
    for (looks, pick) in [(&looks[..], sieve::Fit::No), (&looks[..2], sieve::Fit::Yes)] {
        let request = cinema("Review the robbery film.", looks);
        let mut model = reviewer(" the robbery film", &["f"]);
        let sifted =
            sieve::sift(&mut model, &Situation::of(&request), &action(&request, REVIEWS[0]));
        assert_eq!(sifted.unwrap().unwrap().pick, pick);
    }
}

#[test]
fn a_look_at_each_of_a_kind_covers_just_that_kind() {
    let films = r#"[{"id": "f7", "kind": "comedy"}, {"id": "f8", "kind": "drama"}, {"id": "f9", "kind": "comedy"}]"#;
    let request = cinema("How long is each comedy?", &[("films()", films)]);
    let calls = [DETAILS, r#"details(film_id="f8")"#];
    assert_eq!(reviewed(&request, Scripted::writing(&calls).picking(";", "details")), "f7 f9");
}
