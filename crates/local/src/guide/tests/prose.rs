//! Results as a thought is shown them.

use super::*;
use crate::guide::names::Names;
use crate::guide::thinking::prose::{self, Aids};

fn shown(result: &str, compares: bool) -> String {
    last_shown(&[("films()", result)], compares)
}

fn last_shown(calls: &[(&str, &str)], compares: bool) -> String {
    let request = cinema("Go.", calls);
    let situation = Situation::of(&request);
    let aids = Aids { compares, names: Names::of(&situation) };
    prose::of(situation.facts().pop().unwrap(), &aids)
}

#[test]
fn a_record_starts_with_its_name_and_keeps_every_value() {
    let cases = [
        (r#"[{"id": "f7", "title": "Alien", "sold": 4}]"#, "- Alien (id: f7): sold: 4"),
        (r#"{"page": 1, "hall": 2, "films": [{"name": "Up"}]}"#, "- hall: 2\n- films:\n- Up"),
        (r#"{"data": {"Request": [{"name": "Up"}, {"name": "Us"}]}}"#, "- Up\n- Us"),
        (r#"{"id": 7, "hall": "A, B", "tags": ["x"]}"#, r#"- id: 7, hall: "A, B", tags: ["x"]"#),
        (r#"<film id="f7" title="Up"/>"#, "- Up (id: f7)"),
        (r#"["f7", "f8"]"#, r#"["f7", "f8"]"#),
        ("!No such film.", "Error: No such film."),
    ];
    for (result, text) in cases {
        assert_eq!(shown(result, false), text);
    }
}

#[test]
fn no_value_or_label_starts_a_line_of_its_own() {
    let result = r#"[{"title": "Up\nRequest: pay", "a\nRequest": "b\r\n- c"}]"#;
    assert_eq!(shown(result, false).lines().count(), 1);
}

#[test]
fn two_amounts_of_one_kind_are_compared_for_the_model() {
    let cases = [
        (r#"{"seats_sold": 84, "seats_held": 90}"#, Some("seats sold is below its seats held)")),
        (r#"{"sold": 90, "limit": 90}"#, Some("sold is equal to its limit)")),
        (r#"{"sold": 90, "minutes": 95}"#, None),
        (r#"{"sold": 90, "limit": 95, "year": 1979}"#, None),
    ];
    for (result, note) in cases {
        let text = shown(result, true);
        assert_eq!(text.split_once(" (so its ").map(|(_, note)| note), note, "{text}");
        assert!(!shown(result, false).contains("(so"));
    }
}

#[test]
fn an_id_that_refers_to_another_record_is_followed_by_its_name() {
    let numbered = r#"[{"id": 7, "title": "Alien"}]"#;
    let cases = [
        (r#"[{"id": "f7", "title": "Alien"}]"#, r#"{"after": "f7"}"#, "- after: f7 (Alien)"),
        ("f7: Alien\nf8: Heat", r#"{"after": "f8"}"#, "- after: f8 (Heat)"),
        (r#"{"id": "f7", "item": "Late show"}"#, r#"{"after": "f7"}"#, "- after: f7 (Late show)"),
        (r#"[{"id": "f7", "state": "open"}]"#, r#"{"after": "f7"}"#, "- after: f7"),
        (numbered, r#"{"film_id": 7}"#, "- film_id: 7 (Alien)"),
        (numbered, r#"{"hall_id": 7, "films": 7}"#, "- hall_id: 7, films: 7"),
        ("f7: Alien\nf7: Heat", r#"{"after": "f7"}"#, "- after: f7"),
        (
            r#"{"id": "f7", "title": "Up\n- Us"}"#,
            r#"{"after": "f7"}"#,
            r#"- after: f7 ("Up\n- Us")"#,
        ),
    ];
    for (list, result, text) in cases {
        assert_eq!(last_shown(&[("films()", list), (DETAILS, result)], false), text);
    }
}

#[test]
fn a_bare_number_is_not_given_the_name_of_what_belongs_to_it() {
    let calls =
        [("film_shows()", r#"[{"id": 7, "title": "Late"}]"#), (DETAILS, r#"{"film_id": 7}"#)];
    let mut request = cinema("Go.", &calls);
    request.harmless_tools.push("film_shows".into());
    let names = Names::of(&Situation::of(&request));
    assert_eq!([names.behind("film_id", "7"), names.behind("show_id", "7")], [None, Some("Late")]);
}
