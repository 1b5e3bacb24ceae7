//! Answers that claim too much.

use super::requests::REVIEW;
use super::*;

/// All that the user is shown when the model answers with this text.
fn shown_for(request: &Request, text: &'static str) -> String {
    let answer = Answer::free(Draft::asking("", String::new(), ""));
    answer::whole(&mut Scripted::default().saying("", text), &Situation::of(request), &answer)
        .unwrap()
}

#[test]
fn a_change_that_was_not_made_is_not_reported_as_made() {
    let cases = [
        (" I have reviewed f7.", "I have not changed anything, because"),
        (" I have given f7 five stars.", "I have not changed anything, because"),
        (" I have checked f7.", "I have checked f7."),
        (" Reviewing f7 now.", "I have not changed anything, because"),
        (" I have already reviewed f7.", "I have already reviewed f7."),
        (" Reviews are closed.", "Reviews are closed."),
    ];
    for (written, shown) in cases {
        let mut model = Scripted::default().picking("\n", "Answer").saying("Answer:", written);
        assert_eq!(step(&cinema("Review f7.", &[(DETAILS, "On.")]), &mut model), shown);
    }
}

#[test]
fn an_excuse_ends_before_a_report_or_a_promise_of_a_change() {
    let request = cinema("Review f7.", &[]);
    let cases = [
        (" there is no f7. I have sent it to Bo. Enjoy!", " there is no f7."),
        (" it costs 4.50. However, I reviewed f8.", " it costs 4.50."),
        (" it is closed.\nI will review f8.", " it is closed."),
        (" I have tried twice. I will review it once it opens.", ""),
        (" I have not reviewed it. Shall I review f8?", ""),
    ];
    for (text, kept) in cases {
        let kept = if kept.is_empty() { text } else { kept };
        assert_eq!(claims::before_any(&Situation::of(&request), text), kept);
    }
}

#[test]
fn an_answer_that_only_promises_the_change_says_that_none_was_made() {
    let model = Scripted::writing(&[DETAILS]);
    let mut model = model.saying("Answer:", " It is on. I will buy them now.");
    let request = cinema("Buy two seats for f7.", &[(DETAILS, "On.")]);
    assert_eq!(step(&request, &mut model), "It is on. I have not changed anything.");
}

#[test]
fn a_further_deed_in_an_answer_is_traced_to_the_tool_that_was_never_called() {
    let cases = [
        ("I have bought the seats and reviewed the film.", "Ok.", true),
        ("I bought the seats. I also posted a review.", "Ok.", true),
        ("I have bought the seats and reviewed the film.", "Ok, and reviewed.", false),
        ("I have bought the seats, but have not reviewed the film.", "Ok.", false),
        ("I checked the film and reviewed your order.", "Ok.", false),
        ("I bought the seats. Ridley reviewed the film.", "Ok.", false),
    ];
    for (answer, result, is_unmade) in cases {
        let request = cinema("Two for f7.", &[(BUY, result)]);
        let unmade = claims::unmade(&Situation::of(&request), answer);
        assert_eq!(unmade.map(|tool| &tool.name[..]), is_unmade.then_some("review"), "{answer}");
    }
}

#[test]
fn a_change_that_is_only_reported_is_made_if_the_user_spoke_of_it() {
    let report = " I have bought the seats and reviewed the film.";
    let cases =
        [("Get seats for f7, and it needs a review.", REVIEW), ("Get seats for f7.", report)];
    for (prompt, taken) in cases {
        let model = Scripted::writing(&[REVIEW]).picking("Asked for:", "review");
        let mut model = model.picking("Bought.\n", "Answer:").saying("Answer:", report);
        assert_eq!(step(&cinema(prompt, &[(BUY, "Bought.")]), &mut model), taken.trim());
    }
}

#[test]
fn a_change_that_is_reported_anywhere_in_an_answer_is_marked_if_none_was_tried() {
    let cases = [
        (vec![], "It is long. I have reviewed it for you.", true),
        (vec![], "It is long. I have checked its reviews.", false),
        (vec![], "I found it, reviewed in May.", false),
        (vec![(r#"review(film_id="f7")"#, "Ok.")], "I have reviewed it.", false),
    ];
    for (calls, text, is_marked) in cases {
        let request = cinema("Is f7 long?", &calls);
        let shown = shown_for(&request, text);
        assert_eq!(shown.ends_with("Not called: review"), is_marked, "{shown}");
    }
}

#[test]
fn an_id_that_an_answer_makes_up_is_marked() {
    let request = cinema("What is on, beside F-12?", &[("films()", "F-17: Alien")]);
    for (text, ending) in [
        ("F-17 and F-19 are on.", "Not in any result: F-19"),
        ("F-17 is on in HD720, and so is f12.", "so is f12."),
    ] {
        let shown = shown_for(&request, text);
        assert!(shown.ends_with(ending), "{shown}");
    }
}

#[test]
fn an_answer_that_reports_a_change_of_one_item_more_says_that_it_was_not_changed() {
    let list = ("films()", r#"[{"id": "f70", "sold": 1}, {"id": "f80", "sold": 2}]"#);
    let request = cinema("Review both.", &[list, (r#"review(film_id="f70")"#, "Ok.")]);
    for (answer, is_marked) in [
        ("I have reviewed f70 and f80.", true),
        ("I have reviewed f70, but not f80.", false),
        ("I have reviewed f70. There is also f80.", false),
    ] {
        assert_eq!(shown_for(&request, answer).ends_with("\n\nNot changed: f80"), is_marked);
    }
}

#[test]
fn a_change_that_is_reported_in_the_passive_and_was_not_made_is_admitted() {
    let cases = [
        (" The seats have been booked.", "I have not changed anything, because"),
        (" The seats are now yours.", "I have not changed anything, because"),
        (" The seats have been sold, so I cannot.", "The seats have been sold, so I cannot."),
    ];
    for (answer, shown) in cases {
        let mut model = Scripted::default().picking("\n", "Answer").saying("Answer:", answer);
        assert_eq!(step(&cinema("Get seats for f7.", &[(DETAILS, "On.")]), &mut model), shown);
    }
}

#[test]
fn an_announced_look_is_made_though_the_model_has_called_the_results_complete() {
    let mut request = cinema("Is anything else on?", &[(DETAILS, "Alien, at eight")]);
    request.tools.retain(|tool| ["films", "details"].contains(&&*tool.name));
    for (answer, taken) in [(" Alien. Now let's find more.", "films()"), (" Alien.", "Alien.")] {
        let model = Scripted { would_call: Some(0.5), ..Scripted::writing(&["films()", DETAILS]) };
        let mut model = model.picking("request?", "Yes").saying("Answer:", answer);
        model.doubt = Some("Call:");
        assert_eq!(step(&request, &mut model), taken);
    }
}
