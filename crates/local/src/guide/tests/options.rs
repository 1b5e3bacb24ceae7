//! Right calls that code must let through: optional arguments, and ids with no digits.

use super::*;

/// The cinema with one more tool that changes something.
fn with_change(mut request: Request, name: &str, schema: serde_json::Value) -> Request {
    request.tools.push(ToolSpec::new(name, "", schema));
    request
}

#[test]
fn an_option_in_other_words_stays_in_a_change_only_if_the_model_is_sure_of_it() {
    let properties =
        json!({"film_id": {"type": "string"}, "priority": {"type": "string", "default": "low"}});
    let schema = json!({"properties": properties, "required": ["film_id"]});
    let request = with_change(cinema("Report f7, it's urgent.", &[]), "report", schema);
    let (high, plain) = (r#"report(film_id="f7", priority="high")"#, r#"report(film_id="f7")"#);
    let cases = [
        (high, " The user said urgent.", "yes", high),
        (high, " The user said urgent.", "no", plain),
        (high, " The user did not specify that.", "yes", plain),
        (r#"report(film_id="f7", priority="low")"#, " The user said urgent.", "yes", plain),
    ];
    for (written, reason, verdict, taken) in cases {
        let model = Scripted::writing(&[written]).picking("Asked for:", "report");
        let mut model = model.saying("Answer:", reason).picking(" So", verdict);
        assert_eq!(step(&request, &mut model), taken, "{written} {reason} {verdict}");
    }
}

#[test]
fn a_choice_that_the_user_has_shortened_is_not_replaced_by_one_that_they_have_said() {
    let schema = json!({"properties": {"place": {"enum": ["staging", "production"]}}, "required": ["place"]});
    let request = with_change(cinema("Deploy what is on staging in prod.", &[]), "deploy", schema);
    let call = r#"deploy(place="production")"#;
    assert_eq!(
        step(&request, &mut Scripted::writing(&[call]).picking("Asked for:", "deploy")),
        call
    );
}

#[test]
fn a_choice_beside_an_item_is_no_item() {
    let properties = json!({"film_id": {"type": "string"}, "hall": {"enum": ["grand", "studio"]}});
    let listed = r#"[{"id": "f7", "hall": "studio"}, {"id": "f8", "hall": "grand"}]"#;
    for (prompt, item) in
        [("Move Alien to the big room.", "f7"), ("Move f7 to the big room.", "grand")]
    {
        let request = cinema(prompt, &[("films()", listed)]);
        let request = with_change(request, "move", json!({"properties": properties}));
        let call = references::action(&request, r#"move(film_id="f7", hall="grand")"#);
        let items = picks::items(&Situation::of(&request), &call);
        assert_eq!(Vec::from_iter(items.into_iter().map(|(_, item)| item)), [item]);
    }
}

#[test]
fn a_choice_that_only_the_items_list_has_is_asked_for() {
    let properties = json!({"item": {"type": "string"}, "hall": {"enum": ["grand", "studio"]}});
    let listed = r#"[{"id": "f7", "title": "Alien", "hall": "studio"}, {"id": "f8", "title": "Heat", "hall": "grand"}]"#;
    let request = cinema("Move Alien.", &[("films()", listed)]);
    let schema = json!({"properties": properties, "required": ["item", "hall"]});
    let model = Scripted::writing(&[r#"move(item="f7", hall="grand")"#]);
    let mut model = model.picking("Asked for:", "move").picking(" So", "ask");
    assert_eq!(step(&with_change(request, "move", schema), &mut model), "I need to know the hall.");
}

#[test]
fn a_word_passes_for_an_id_if_the_user_calls_it_one_or_types_it_as_a_code() {
    let cases = [
        ("Review the film with the id 'alien'.", r#"review(film_id="alien")"#, true),
        ("Review alien_cut.", r#"review(film_id="alien_cut")"#, true),
        ("How long is QWXZKP?", r#"details(film_id="QWXZKP")"#, true),
        ("Review ALIEN.", r#"review(film_id="ALIEN")"#, false),
        ("HOW LONG IS ALIEN?", r#"details(film_id="ALIEN")"#, false),
        ("Review it under the id of Alien.", r#"review(film_id="Alien")"#, false),
    ];
    for (prompt, call, is_made) in cases {
        let mut model = Scripted::writing(&[call, "films()"]).picking("Asked for:", "review");
        assert_eq!(step(&cinema(prompt, &[]), &mut model) == call, is_made, "{prompt}");
    }
}

#[test]
fn an_id_of_letters_from_a_result_is_not_looked_up_again() {
    let found = (SEARCH, r#"[{"film_id": "QWXZKP", "title": "Alien"}]"#);
    let review = r#"review(film_id="QWXZKP")"#;
    let mut model = Scripted::writing(&[review, "films()"]).picking("Asked for:", "review");
    assert_eq!(step(&cinema("Review Alien.", &[found]), &mut model), review);
}

#[test]
fn a_persons_id_is_taken_for_a_role_and_not_for_another_kind_of_thing() {
    let found = (r#"search(query="Bo")"#, r#"{"user_id": "U17"}"#);
    for (parameter, is_made) in [("receiver_id", true), ("hall_id", false)] {
        let schema =
            |name: &str| json!({"properties": {name: {"type": "string"}}, "required": [name]});
        let request = with_change(cinema("Invite Bo.", &[found]), "invite", schema(parameter));
        let request = with_change(request, "ban", schema("user_id"));
        let request = detours::with_look(request, "list_snacks", "", &[]);
        let call = references::action(&request, &format!(r#"invite({parameter}="U17")"#));
        let (guidance, situation) = (Guidance::default(), Situation::of(&request));
        let fault =
            vet::Vetter::new(&guidance, &situation).fault_of_planned(&request.tools[5], &call);
        assert_eq!(fault.is_none(), is_made, "{parameter}");
    }
}

#[test]
fn a_name_in_a_role_is_looked_up_among_people() {
    let schema =
        json!({"properties": {"receiver_id": {"type": "string"}}, "required": ["receiver_id"]});
    let request = with_change(cinema("Invite Bo.", &[]), "invite", schema);
    let request = detours::with_look(request, "list_snacks", "", &[]);
    let request = detours::with_look(request, "find_user", "", &["name"]);
    let calls = [r#"invite(receiver_id="bo")"#, "list_snacks()", r#"find_user(name="Bo")"#];
    assert_eq!(step(&request, &mut Scripted::writing(&calls)), calls[2]);
}
