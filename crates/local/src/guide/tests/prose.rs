//! Results as a thought is shown them.

use super::*;
use crate::guide::thinking::prose;

fn shown(result: &str, compares: bool) -> String {
    prose::of(Situation::of(&cinema("Go.", &[("films()", result)])).facts()[0], compares)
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
