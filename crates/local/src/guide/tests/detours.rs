//! The looks that come before a change, or before the model gives up.

use super::mix_ups::with_tool;
use super::references::action;
use super::*;

/// The request with one more look, which requires these texts.
pub fn with_look(request: Request, name: &str, description: &str, parameters: &[&str]) -> Request {
    let mut request = with_tool(request, name, parameters);
    request.tools.last_mut().unwrap().description = description.into();
    request.harmless_tools.push(name.into());
    request
}

fn invented(request: &Request, call: &str) -> bool {
    let (guidance, situation) = (Guidance::default(), Situation::of(request));
    let mut call = action(request, call);
    let tool = request.tools.iter().find(|tool| tool.name == call.name).unwrap();
    let vetter = vet::Vetter::new(&guidance, &situation);
    let verdict = vetter.verdict(&mut Scripted::default(), tool, &mut call).unwrap();
    matches!(verdict, vet::Verdict::Invented(_))
}

#[test]
fn a_value_that_must_name_something_is_not_made_up() {
    let found = [(r#"search(query="a.txt")"#, "/docs/a.txt")];
    let cases = [
        ("Close the hall that leaks.", &[][..], r#"close(hall="leaking_hall")"#, true),
        ("Close the hall Red.", &[], r#"close(hall="Red")"#, false),
        ("Storm! Cancel it.", &[], r#"cancel(code="STORM123")"#, true),
        ("Cancel K7PD.", &[], r#"cancel(code="K7PD")"#, false),
        ("Renew Heat for card 4421.", &[], r#"renew(loan_id="4421")"#, true),
        ("Renew loan 4421.", &[], r#"renew(loan_id="4421")"#, false),
        ("Delete a.txt and b.txt.", &found, r#"delete(path="/docs/b.txt")"#, true),
        ("Delete a.txt and b.txt.", &found, r#"delete(path="/docs/a.txt")"#, false),
    ];
    for (prompt, calls, call, is_invented) in cases {
        let mut request = with_look(cinema(prompt, calls), "rooms", "Shows all halls.", &[]);
        request = with_look(request, "list_loans", "", &["card_id"]);
        for (tool, name) in
            [("close", "hall"), ("cancel", "code"), ("renew", "loan_id"), ("delete", "path")]
        {
            request = with_tool(request, tool, &[name]);
        }
        assert_eq!(invented(&request, call), is_invented, "{prompt} {call}");
    }
}

#[test]
fn an_address_is_looked_for_among_people() {
    let request = with_tool(cinema("Invite Wen.", &[]), "invite", &["email"]);
    let request = with_look(request, "contacts", "", &["name"]);
    let search = r#"contacts(name="Wen")"#;
    let mut model = Scripted::writing(&[r#"invite(email="wen@example.com")"#, search]);
    assert_eq!(step(&request, &mut model), search);
}

#[test]
fn an_item_gets_a_closer_look_for_what_its_list_does_not_say() {
    let listed = ("films()", r#"[{"id": "f7", "state": "new"}, {"id": "f8", "state": "old"}]"#);
    let rated = (r#"ratings(film_id="f7")"#, "rating: 2");
    let cases = [
        (&[listed][..], "f7", "films with a bad rating", true),
        (&[listed], "f7", "the old films", false),
        (&[listed, rated], "f7", "films with a bad rating", false),
        (&[listed, rated], "f8", "films with a bad rating", true),
    ];
    for (calls, item, wanted, is_needed) in cases {
        let request = with_look(cinema("Review some.", calls), "ratings", "", &["film_id"]);
        let change = action(&request, &format!(r#"review(film_id="{item}")"#));
        let found = leads::needs_closer_look(&Situation::of(&request), &change, item, wanted);
        assert_eq!(found, is_needed, "{item} {wanted}");
    }
}

#[test]
fn a_claim_about_one_item_is_judged_without_the_details_of_others() {
    let looks = [(DETAILS, "rating: 9"), (r#"details(film_id="f8")"#, "rating: 2")];
    let request = cinema("Review the bad films.", &looks);
    let change = action(&request, r#"review(film_id="f7")"#);
    let shown = |claim| focus::facts_for(&Situation::of(&request), &change, claim);
    assert!(shown("f7 is bad").contains("rating: 9") && !shown("f7 is bad").contains("rating: 2"));
    assert!(shown("f7 is as bad as f8").contains("rating: 2"));
}

#[test]
fn a_look_that_has_led_nowhere_is_made_wider() {
    let cases = [
        (r#"search(query="Alien", hall="h2")"#, "[]", Some(SEARCH)),
        (r#"search(query="Oslo (OSL)")"#, "!That is no code.", Some(r#"search(query="OSL")"#)),
        (r#"search(query="Oslo (OSL)")"#, "!The server is down.", None),
    ];
    for (look, result, wider) in cases {
        let request = cinema("Move Alien to h2.", &[(look, result)]);
        let found = filters::widened(&Situation::of(&request)).map(|look| look.to_string());
        assert_eq!(found.as_deref(), wider, "{look}");
    }
}

#[test]
fn an_id_under_the_users_own_word_is_followed_to_its_record() {
    let film = (DETAILS, r#"{"id": "f7", "directorId": 83}"#);
    let staff = ("list_staff()", r#"[{"id": 71, "name": "Bo"}, {"id": 83, "name": "Ridley"}]"#);
    let asking =
        |calls: &[_]| with_look(cinema("Who is f7's director?", calls), "list_staff", "", &[]);
    let mut model = Scripted::writing(&[r#"search(query="director")"#]);
    assert_eq!(step(&asking(&[film]), &mut model), "list_staff()");
    let shown = highlights::lines(&Situation::of(&asking(&[film, staff])));
    assert_eq!(shown, "The director is {\"id\": 83, \"name\": \"Ridley\"}\n");
}

#[test]
fn nobody_stands_in_for_a_person_whom_a_search_has_not_found() {
    let posts = ("films()", r#"[{"id": "f7", "by": "U41"}, {"id": "f8", "by": "U52"}]"#);
    let vain = (r#"find_user(name="friend")"#, r#"{"ok": true, "users": []}"#);
    for (calls, parameter) in [(&[posts, vain][..], Some("user")), (&[posts], None)] {
        let request = with_tool(cinema("Invite my friend.", calls), "invite", &["user"]);
        let request = with_look(request, "find_user", "", &["name"]);
        let change = action(&request, r#"invite(user="U41")"#);
        assert_eq!(owners::stand_in(&Situation::of(&request), &change), parameter);
    }
}

#[test]
fn a_second_choice_is_the_one_that_an_error_explains_in_the_users_words() {
    let error = "Taken. Free: 14B (middle), 17C (aisle), 22F (window)";
    let cases = [
        ("Any window will do.", "14B", vec!["22F"]),
        ("Any window will do.", "22F", vec![]),
        ("If it isn't free, any window will do.", "14B", vec!["22F"]),
        ("Any seat. I don't want a window.", "14B", vec![]),
        ("Any seat, but no window.", "14B", vec![]),
    ];
    for (request, written, wanted) in cases {
        assert_eq!(offers::wanted_instead(error, request, written), wanted, "{request}");
    }
}

#[test]
fn descriptions_give_a_second_opinion_on_the_tool() {
    /// It favours `review` by the names alone, and `described` once it has read what the tools do.
    struct Reader(Scripted, &'static str);
    impl Writer for Reader {
        fn odds(&mut self, draft: &Draft, endings: &[String]) -> Result<Vec<f32>> {
            let has_read = draft.messages.iter().any(|it| it.text().contains("- buy: Gets seats"));
            self.0.habits[0] = ("Asked for:", vec![if has_read { self.1 } else { "review" }]);
            self.0.odds(draft, endings)
        }
        fn until(&mut self, draft: &Draft, stops: &[&str], limit: usize) -> Result<String> {
            self.0.until(draft, stops, limit)
        }
        fn block(&mut self, draft: &Draft, stops: &[&str], limit: usize) -> Result<Option<String>> {
            self.0.block(draft, stops, limit)
        }
        fn room_to_think(&self) -> usize {
            0
        }
        fn call(&mut self, draft: &Draft, tool: &ToolSpec) -> Result<Option<Action>> {
            self.0.call(draft, tool)
        }
    }
    let mut request = cinema("We two would like to see f7.", &[]);
    request.tools[3].description = "Gets seats".into();
    for (described, is_bought) in [("buy", true), ("review", false)] {
        let mut model = Reader(Scripted::writing(&[BUY]).picking("Asked for:", ""), described);
        assert_eq!(step(&request, &mut model) == BUY, is_bought, "{described}");
    }
}

#[test]
fn a_value_is_mended_in_code_only_where_the_words_leave_no_doubt() {
    let today = days::dates_in(&scratchpad::today())[0].to_string();
    let refused = r#"book(name="My Row")"#;
    let cases = [
        ("Again, the same day.", (DETAILS, "2020-05-01"), &today[..], "2020-05-01"),
        ("Again today, for the same day.", (DETAILS, "2020-05-01"), &today, &today),
        ("Name it.", (refused, "!Names may only have lowercase letters."), "My_Row", "my_row"),
        ("Name it.", (refused, "!Names must be upper and lowercase."), "My_Row", "My_Row"),
        ("Name it.", (refused, "!Tags must be lowercase."), "My_Row", "My_Row"),
    ];
    for (prompt, fact, written, mended) in cases {
        let request = with_tool(cinema(prompt, &[fact]), "book", &["name"]);
        let mut call = action(&request, &format!(r#"book(name="{written}")"#));
        let (guidance, situation) = (Guidance::default(), Situation::of(&request));
        vet::Vetter::new(&guidance, &situation).prune(request.tools.last().unwrap(), &mut call);
        assert_eq!(call.arguments["name"], mended, "{prompt} {fact:?}");
    }
}

#[test]
fn a_request_for_all_but_the_best_is_not_for_one_item() {
    assert!(excess::is_for_one_best("Find the oldest film and review it."));
    assert!(!excess::is_for_one_best("Review all films except the oldest."));
}

#[test]
fn a_count_in_a_result_is_no_id() {
    let request = cinema("Review it.", &[("films()", "Film 7: Alien, 2 of 3 seats sold")]);
    assert!(invented(&request, r#"review(film_id="2")"#));
    assert!(!invented(&request, r#"review(film_id="7")"#));
}

#[test]
fn the_next_page_starts_after_the_last_item() {
    let page = r#"{"data": [{"id": "f7"}, {"id": "f8"}], "has_more": true}"#;
    let mut request = cinema("Which films are on?", &[("films()", page)]);
    request.tools[1].input_schema = json!({"properties": {"starting_after": {"type": "string"}}});
    let held = paging::next_page(&Situation::of(&request)).unwrap();
    assert_eq!(held.input_schema["properties"]["starting_after"], json!({"const": "f8"}));
}

#[test]
fn any_list_of_the_last_step_is_read_on() {
    let page = r#"{"films": ["f1"], "has_more": true}"#;
    let mut request = cinema("Which films are on?", &[("films()", page), (DETAILS, "On.")]);
    assert!(paging::next_page(&Situation::of(&request)).is_none());
    // Both calls are put in one step.
    for (from, to) in [(4, 2), (3, 1)] {
        let parts = request.messages.remove(from).content.clone();
        std::sync::Arc::make_mut(&mut request.messages[to]).content.extend(parts);
    }
    assert_eq!(paging::next_page(&Situation::of(&request)).unwrap().name, "films");
}

#[test]
fn the_same_text_again_gets_no_additions() {
    let (earlier, longer) = (r#"book(name="Row one")"#, "Row one, for Bo");
    for (prompt, mended) in [
        ("The same for Bo.", "Row one"),
        ("Now for Bo.", longer),
        ("The same again, but for Bo.", longer),
    ] {
        let request = with_tool(cinema(prompt, &[(earlier, "Done.")]), "book", &["name"]);
        let mut call = action(&request, &format!(r#"book(name="{longer}")"#));
        let (guidance, situation) = (Guidance::default(), Situation::of(&request));
        vet::Vetter::new(&guidance, &situation).prune(request.tools.last().unwrap(), &mut call);
        assert_eq!(call.arguments["name"], mended, "{prompt}");
    }
}

#[test]
fn the_same_note_for_another_item_is_the_users_own() {
    let earlier = r#"tag(film_id="f7", memo="Late show")"#;
    let request = cinema("Note Late show on f7, and the same for f8.", &[(earlier, "Done.")]);
    let request = with_tool(request, "tag", &["film_id", "memo"]);
    let mut call = action(&request, r#"tag(film_id="f8", memo="Heat show")"#);
    let (guidance, situation) = (Guidance::default(), Situation::of(&request));
    vet::Vetter::new(&guidance, &situation).prune(request.tools.last().unwrap(), &mut call);
    assert_eq!(call.to_string(), r#"tag(film_id="f8", memo="Late show")"#);
}

#[test]
fn a_list_is_read_whole_after_two_searches_in_vain() {
    let searches = [(r#"films(query="seats")"#, "[]"), (r#"films(query="sold")"#, "[]")];
    let widened = |tries| {
        let request = cinema("Which film has sold most seats?", &searches[..tries]);
        filters::widened(&Situation::of(&request)).map(|look| look.to_string())
    };
    assert_eq!((widened(1), widened(2)), (None, Some("films()".into())));
}

#[test]
fn the_same_greeting_for_another_person_keeps_their_name() {
    let earlier = r#"tell(to="Ann", text="Hi Ann, come in")"#;
    let request = cinema("Tell Ann: Hi Ann, come in. Do the same for Bo.", &[(earlier, "Sent.")]);
    let request = with_tool(request, "tell", &["to", "text"]);
    let written = r#"tell(to="Bo", text="Hi Bo, come in")"#;
    let mut call = action(&request, written);
    let (guidance, situation) = (Guidance::default(), Situation::of(&request));
    vet::Vetter::new(&guidance, &situation).prune(request.tools.last().unwrap(), &mut call);
    assert_eq!(call.to_string(), written);
}

#[test]
fn a_failed_look_is_made_again_with_a_value_that_a_list_has_since_given() {
    let calls = [
        (r#"shows(film_id="latest")"#, "!No such film."),
        ("films()", r#"[{"id": "f7", "title": "Alien"}, {"id": "f8", "title": "Heat"}]"#),
    ];
    let request = with_look(cinema("When is Alien on?", &calls), "shows", "", &["film_id"]);
    let corrected = r#"shows(film_id="f7")"#;
    assert_eq!(step(&request, &mut Scripted::writing(&[corrected])), corrected);
}
