//! The tools that a request rules out.

use super::mix_ups::with_tool;
use super::thinker::*;
use super::*;

fn ruled_out(request: &Request, tool_odds: &[(&'static str, f32)]) -> String {
    let mut model = Scripted { tool_odds: tool_odds.into(), ..Scripted::default() };
    shortlist::of(&Situation::of(request), &mut model).unwrap().ruled_out.join(" ")
}

#[test]
fn a_tool_is_ruled_out_only_beside_a_far_likelier_one() {
    let cases = [
        ("Rate f7.", 0.9, 0.05, "buy"),
        ("Rate f7.", 0.9, 0.3, "buy"),
        ("Rate f7.", 0.9, 0.7, ""),
        ("Rate f7.", 0.2, 0.01, ""),
        ("Check its length and rate f7.", 0.9, 0.3, "buy"),
        ("Rate f7 and get us in.", 0.9, 0.3, ""),
        ("Mark f7 as good. Get us in.", 0.9, 0.3, ""),
        ("Check in for f7 and get us seats.", 0.9, 0.3, ""),
        ("Rate f7 and f8.", 0.9, 0.05, "buy"),
        ("Rate f7 if it is over. Otherwise get us in.", 0.9, 0.3, ""),
        ("Rate f7. Buy seats too.", 0.9, 0.01, ""),
        ("Do what Bo asks for in his note.", 0.9, 0.01, ""),
    ];
    for (prompt, review, buy, expected) in cases {
        let odds = [("review", review), ("buy", buy)];
        assert_eq!(ruled_out(&cinema(prompt, &[]), &odds), expected, "{prompt} {buy}");
    }
}

#[test]
fn a_tool_stays_if_an_error_calls_for_it_or_it_may_be_half_of_a_move() {
    let odds = [("buy", 0.9), ("review", 0.0), ("unlock", 0.0), ("cancel seat", 0.0)];
    let cases = [
        ("Get us into f7.", &[][..], "review unlock cancel_seat"),
        ("Get us into f7.", &[(BUY, "!The show is locked.")], "review cancel_seat"),
        ("Switch us to f7.", &[], "review unlock"),
    ];
    for (prompt, calls, expected) in cases {
        let request =
            with_tool(with_tool(cinema(prompt, calls), "unlock", &[]), "cancel_seat", &[]);
        assert_eq!(ruled_out(&request, &odds), expected, "{prompt}");
    }
}

#[test]
fn with_no_look_declared_a_tool_that_may_be_one_is_not_ruled_out() {
    let mut request = with_tool(cinema("Rate f7.", &[]), "seating", &[]);
    request.undeclared_tools = request.tools.iter().map(|tool| tool.name.clone()).collect();
    request.undeclared_tools.retain(|name| name != "review");
    assert_eq!(ruled_out(&request, &[("review", 0.9), ("buy", 0.0), ("seating", 0.0)]), "buy");
}

#[test]
fn a_model_that_turns_to_a_ruled_out_tool_gets_the_favourite_and_then_stops() {
    let model = || Scripted {
        tool_odds: vec![("review", 0.9), ("buy", 0.01)],
        ..Scripted::writing(&[BUY, REVIEW_7])
    };
    assert_eq!(step(&cinema("Rate f7, it was good.", &[]), &mut model()), REVIEW_7);
    let done = cinema("Rate f7, it was good.", &[(REVIEW_7, "Done.")]);
    assert_eq!(step(&done, &mut model()), "So it is.");
}

#[test]
fn a_thought_is_not_offered_a_ruled_out_tool() {
    let mut model = Thinker::new(&[REVIEW_9], &[REVIEW_7]);
    model.quick.tool_odds = vec![("review", 0.9), ("buy", 0.01)];
    assert_eq!(model.step(&cinema(ORDER, &[FILMS])), REVIEW_7);
    assert!(model.briefs[0].contains("- review") && !model.briefs[0].contains("- buy"));
}

#[test]
fn an_earlier_message_keeps_a_tool_until_it_has_had_its_change_and_a_used_tool_is_no_favourite() {
    let cases = [(&[][..], "", Some("review")), (&[(REVIEW_7, "Done.")], "buy", None)];
    for (calls, out, favourite) in cases {
        let mut request = cinema("Rate f7 and buy seats.", calls);
        request
            .messages
            .extend([Message::assistant("And?"), Message::user("Two.")].map(Into::into));
        let tool_odds = vec![("review", 0.9), ("buy", 0.01)];
        let mut model = Scripted { tool_odds, ..Scripted::default() };
        let list = shortlist::of(&Situation::of(&request), &mut model).unwrap();
        assert_eq!((&*list.ruled_out.join(" "), list.favourite.as_deref()), (out, favourite));
    }
}

#[test]
fn a_change_that_the_user_puts_off_is_ruled_out() {
    let cases = [
        ("Draft a note to Bo. Don't send it yet.", "mail"),
        ("Write to Bo, but do not send anything just yet", "mail"),
        ("Write to Bo that we are late. Let me see it before it goes.", "mail"),
        ("Write to Bo, and run it past me.", "mail"),
        ("I have to send Bo a note. Don't send it yet.", "mail"),
        ("Find seats for f7, but don’t buy yet.", "buy"),
        ("Buy seats for f7. Bo may want f8, but don't buy that yet.", ""),
        ("Tell Bo: don't send it yet.", ""),
        ("Write to Bo that we don't know yet.", ""),
        ("Write to Bo. Let me see the seats first.", ""),
    ];
    for (prompt, expected) in cases {
        let request = with_tool(cinema(prompt, &[]), "mail", &["text"]);
        let request = with_tool(request, "save_mail_draft", &["text"]);
        assert_eq!(ruled_out(&request, &[]), expected, "{prompt}");
    }
}

#[test]
fn a_text_that_is_not_to_be_sent_yet_is_shown() {
    let mail = r#"mail(text="We are late")"#;
    let cases = [
        (
            "Mail Bo that we are late. Show me the draft first.",
            "I have not sent it. The draft is: \"",
        ),
        ("Mail Bo that we are late.", mail),
    ];
    for (prompt, taken) in cases {
        let request = with_tool(cinema(prompt, &[]), "mail", &["text"]);
        assert_eq!(
            step(&request, &mut Scripted::writing(&[mail]).picking("Asked for:", "mail")),
            taken
        );
    }
}
