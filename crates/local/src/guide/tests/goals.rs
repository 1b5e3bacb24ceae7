//! Orders whose tool is told by a value.

use super::mix_ups::with_tool;
use super::*;

const SHIFT: &str = r#"shift(film_id="f7", hall="attic")"#;
const REVIEW: &str = r#"review(film_id="f7")"#;

fn with_halls(prompt: &str, halls: serde_json::Value) -> Request {
    let mut request = with_tool(cinema(prompt, &[]), "shift", &["film_id", "hall"]);
    request.tools[5].input_schema["properties"]["hall"] = halls;
    request
}

#[test]
fn a_tool_gives_way_to_the_only_one_that_offers_the_goal() {
    let cases = [
        (json!({"enum": ["attic", "cellar"]}), SHIFT),
        (json!({"description": "attic, cellar or garden"}), SHIFT),
        (json!({"description": "Any hall but the attic, if it is free"}), REVIEW),
    ];
    for (halls, taken) in cases {
        let mut request = with_halls("Take f7 to the attic.", halls);
        let mut model = Scripted::writing(&[REVIEW, SHIFT]);
        request.tools.remove(3);
        model.doubt = Some("Asked for:");
        assert_eq!(step(&request, &mut model), taken);
    }
}

#[test]
fn a_call_with_a_said_choice_of_its_own_is_not_outvoted() {
    for (halls, is_made) in [(json!({"enum": ["attic", "cellar"]}), true), (json!({}), false)] {
        let mut model = Scripted::writing(&[SHIFT]).picking("Asked for:", "review");
        model.habits.push(("review,", vec!["shift"]));
        let taken = step(&with_halls("Bo wants f7 in the attic.", halls), &mut model);
        assert_eq!(taken == SHIFT, is_made, "{taken}");
    }
}
