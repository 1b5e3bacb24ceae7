//! Changes that depend on a condition, or that the model would make with the wrong tool.

use super::*;

#[test]
fn a_claim_waits_for_the_look_that_speaks_of_it() {
    let request = |calls| {
        let mut request = cinema("Buy two seats for f7 if the show starts late.", calls);
        request.tools[1].description = "When each show starts".into();
        request
    };
    let model = || Scripted::writing(&[BUY, "films()"]).saying("whether:", " the show starts late");
    assert_eq!(step(&request(&[(DETAILS, "Alien")]), &mut model()), "films()");
    assert_eq!(step(&request(&[(DETAILS, "Alien"), ("films()", "f7: 23:00")]), &mut model()), BUY);
}

#[test]
fn a_claim_gets_the_rule_that_the_user_has_given_in_another_sentence() {
    let prompt = "Long films run 120 minutes or more. Buy two seats for f7 if it qualifies.";
    for (evidence, is_made) in [(" it runs 117 minutes", false), (" it runs 124 minutes", true)] {
        let mut model = Scripted::writing(&[BUY])
            .saying("whether:", " f7 qualifies")
            .saying("figure, whether", " it runs 120 minutes or more")
            .saying("The tools say:", evidence);
        let taken = step(&cinema(prompt, &[(DETAILS, evidence)]), &mut model);
        assert_eq!(taken == BUY, is_made, "{taken}");
    }
}

#[test]
fn neither_a_reported_question_nor_an_order_to_do_nothing_is_a_second_branch() {
    let cases = [
        ("Bo is asking if we can. Buy it if it is short.", false),
        ("Buy it if it is short. If it is long, review it.", true),
        ("If it is short buy it, otherwise just tell me why not.", false),
        ("Buy it if it is short. If not, leave it.", false),
        ("Buy it if it is short, otherwise leave it a review.", true),
        ("Buy it if it is short, otherwise tell Bo.", true),
        ("If it is short, buy it. Otherwise don't buy it; review it.", true),
        ("If it is short, buy it. Otherwise let me know. Review it too.", true),
        ("Buy it if it is short, otherwise tell me and review it.", true),
    ];
    for (request, has_branches) in cases {
        assert_eq!(conditions::has_branches(request), has_branches, "{request}");
    }
}

#[test]
fn a_tool_that_the_user_has_not_named_gives_way_to_a_close_second_that_they_have() {
    let review = r#"review(film_id="f7")"#;
    for (prompt, taken) in [("Do a review of f7.", review), ("Get two seats for f7.", BUY)] {
        let mut model = Scripted::writing(&[BUY, review]).saying("seats =", " 2");
        model.doubt = Some("Asked for:");
        assert_eq!(step(&cinema(prompt, &[]), &mut model), taken);
    }
}

#[test]
fn a_best_thing_that_the_change_makes_is_not_claimed_of_its_item() {
    let found = (SEARCH, r#"[{"id": "f7", "title": "Alien"}]"#);
    let review = r#"review(film_id="f7")"#;
    for (wanted, is_made) in [
        (" the shortest review", true),
        (" the review of Alien", true),
        (" the unpaid review of Alien", false),
        (" the shortest film", false),
    ] {
        let model = Scripted::writing(&[review]).picking("Asked for:", "review");
        let mut model = model.saying("Only:", wanted).picking("claim is:", "false");
        let taken = step(&cinema("Give Alien the shortest review.", &[found]), &mut model);
        assert_eq!(taken == review, is_made, "{taken}");
    }
}

#[test]
fn a_tool_that_only_a_longer_list_would_have_gives_way_to_the_models_favourite() {
    let review = r#"review(film_id="f7")"#;
    let request = cinema("Rate f7 for the two of us.", &[]);
    let model = Scripted::writing(&[BUY, review]).picking("Asked for:", "review");
    let model = model.picking("Asked for: review", ",").picking("review,", "buy");
    assert_eq!(step(&request, &mut model.saying("seats =", " 2")), review);
}

#[test]
fn a_claim_that_a_list_does_not_speak_of_waits_for_a_look_at_the_item() {
    let cases = [
        ("f7 Alien 117\nf8 Heat 170", DETAILS),
        (r#"[{"id": "f7", "title": "Alien", "audience_rating": 117}]"#, BUY),
    ];
    for (list, taken) in cases {
        let mut model = Scripted::writing(&[BUY, DETAILS])
            .saying("whether:", " the audience rating is over 80")
            .saying("The tools say:", " it is 117");
        let prompt = "Buy two seats for f7 if its audience rating is over 80.";
        assert_eq!(step(&cinema(prompt, &[("films()", list)]), &mut model), taken, "{list}");
    }
}

#[test]
fn a_choice_is_left_open_only_by_words_that_say_so() {
    let cases = [
        ("Early ideally, but any show with seats will do.", true),
        ("Either is fine.", true),
        ("I don't mind which.", true),
        ("Is any show on? The late one will do.", false),
        ("Move my show to Friday. I don't mind when.", false),
        ("I don't mind paying more.", false),
    ];
    for (request, is_open) in cases {
        assert_eq!(conditions::accepts_any(request), is_open, "{request}");
    }
}

#[test]
fn a_description_is_held_against_the_item_that_it_speaks_of() {
    let calls = [
        (r#"search(query="Bo")"#, r#"[{"id": "u3", "name": "Bo"}]"#),
        (SEARCH, r#"[{"id": "f7", "title": "Alien"}]"#),
    ];
    let request = cinema("Book Bo in for each of Alien and Heat.", &calls);
    let call = references::action(&request, r#"buy(user_id="u3", film_id="f7")"#);
    for (description, parameter) in [("Alien and Heat", "film_id"), ("the adults", "user_id")] {
        let item = picks::described_item(&Situation::of(&request), &call, description);
        assert_eq!(item.unwrap().0, parameter);
    }
}

#[test]
fn one_of_several_named_things_is_wanted_before_the_others_are_found() {
    let found =
        (SEARCH, r#"[{"id": "f7", "title": "Old western"}, {"id": "f8", "title": "Old saga"}]"#);
    let request = cinema("Rate each of them.", &[found]);
    let cases = [
        ("the western and the musical", true),
        ("the musical, the comedy and the old western", true),
        ("the new western and the musical", false),
        ("the old and the musical", false),
        ("the films that are unseen and western", false),
    ];
    for (wanted, is_one) in cases {
        assert_eq!(
            referents::is_one_of(&Situation::of(&request), "f7", wanted),
            is_one,
            "{wanted}"
        );
    }
}
