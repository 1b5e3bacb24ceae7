//! What code concludes from the records in results, whatever the model would say of them.

use super::*;

const REVIEW: &str = r#"review(film_id="f7")"#;
const FILMS: &str = r#"{"data": {"films": [
    {"film_id": "f7", "by": "Christine", "state": "new", "sold": false},
    {"film_id": "f8", "by": "Christopher", "state": "old"},
    {"film_id": "f9", "by": "Bo", "state": "new"}]}}"#;

#[test]
fn an_item_with_the_right_words_is_still_judged_by_the_model() {
    let request = cinema("Review all of Christine's films.", &[("films()", FILMS)]);
    for (judgement, is_made) in [("true", true), ("false", false)] {
        let model = Scripted::writing(&[REVIEW]).picking("to act,", "on some");
        let model = model.picking("Asked for:", "review").saying("Only:", " Christine's films");
        assert_eq!(step(&request, &mut model.picking("claim is:", judgement)) == REVIEW, is_made);
    }
}

#[test]
fn a_word_that_the_user_calls_an_id_is_one() {
    let look = r#"details(film_id="latest")"#;
    let request = cinema("Show the film with the id latest.", &[("films()", FILMS)]);
    assert_eq!(step(&request, &mut Scripted::writing(&[look])), look);
}

#[test]
fn a_name_in_place_of_an_id_leads_to_the_tool_that_lists_such_ids() {
    for earlier in [&[][..], &[(SEARCH, "It is on tonight.")]] {
        let calls = [r#"review(film_id="Alien")"#, SEARCH, "films()"];
        assert_eq!(
            step(&cinema("Review Alien.", earlier), &mut Scripted::writing(&calls)),
            "films()"
        );
    }
}

#[test]
fn a_name_in_a_list_gives_way_to_its_id_and_an_unknown_name_does_not() {
    let meant = r#"details(film_id="f9")"#;
    let mut model = Scripted::writing(&[r#"details(film_id="Bo")"#, meant]);
    assert_eq!(
        step(&cinema("How long is the film by Bo?", &[("films()", FILMS)]), &mut model),
        meant
    );
    let offered = &model.held_to[1].input_schema["properties"]["film_id"]["enum"];
    assert_eq!(*offered, json!(["f9"]));
    let mut model = Scripted::writing(&[r#"review(film_id="Cy")"#, REVIEW]);
    let searched = (r#"search(query="Cy")"#, "[]");
    let request = cinema("Review the film by Cy.", &[("films()", FILMS), searched]);
    assert_eq!(step(&request, &mut model), "I need to know the film id.");
}

#[test]
fn a_next_page_is_one_of_the_same_list() {
    for (call, held) in [
        ("films()", json!({"page": {"type": "integer"}})),
        (r#"films(kind="new")"#, json!({"kind": {"const": "new"}, "page": {"type": "integer"}})),
    ] {
        let mut request = cinema("What is on?", &[(call, r#"{"films": [1], "has_more": true}"#)]);
        request.tools[1].input_schema["properties"]["kind"] = json!({"type": "string"});
        let tool = paging::next_page(&Situation::of(&request)).unwrap();
        assert_eq!(tool.input_schema["properties"], held);
        assert!(tool.parameters().all(|(name, _)| tool.requires(name)));
    }
}

#[test]
fn a_repeated_look_is_offered_only_values_of_the_same_form() {
    let found = r#"[{"town": "New York", "day": "2027-01-02", "room": "r5"}]"#;
    let mut request = cinema("What is on?", &[("films()", found)]);
    request.tools[0].input_schema =
        json!({"properties": {"on": {"type": "string"}}, "required": ["on"]});
    let tool = &request.tools[0];
    for (written, offered) in [("Oslo", "New York"), ("2026-12-31", "2027-01-02")] {
        let action = Action::parse(tool, &format!("on={written:?})")).unwrap().0;
        let held = leads::with_unused_values(&Situation::of(&request), tool, &action).unwrap();
        assert_eq!(held.input_schema["properties"]["on"]["enum"], json!([offered]));
    }
}

#[test]
fn only_an_item_that_the_user_names_is_singled_out() {
    let request = cinema("How long is the film by Bo?", &[("films()", FILMS)]);
    let situation = Situation::of(&request);
    assert_eq!(["f7", "f9"].map(|item| picks::is_singled_out(&situation, item)), [false, true]);
}

#[test]
fn the_plain_lines_of_all_pages_are_peers() {
    let first = ("films()", "film 17: Alien\nfilm 18: Heat\n1-2 of 4");
    let second = ("films(page=2)", "film 19: Jaws\nfilm 20: Up\n3-4 of 4");
    let request = cinema("Review Heat.", &[first, second]);
    let peers = crate::guide::records::peers_of(&Situation::of(&request), "19");
    let texts = Vec::from_iter(peers.iter().map(ToString::to_string));
    assert_eq!(
        texts,
        ["film 19: Jaws", "film 20: Up", "3-4 of 4", "film 17: Alien", "film 18: Heat"]
    );
}
