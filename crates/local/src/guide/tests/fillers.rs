//! Values that the model puts where it lacks one, though each of their parts is in the conversation.

use super::mix_ups::with_tool;
use super::references::action;
use super::*;
use crate::guide::vet::{Verdict, Vetter};

const SHOWS: (&str, &str) = ("films()", "[f7] 2031-03-02 18:00 Alien\n[f8] 2031-03-05 20:00 Heat");

fn verdict(prompt: &str, call: &str, mut model: Scripted) -> Verdict {
    let mut request = cinema(prompt, &[SHOWS]);
    for (tool, parameter) in [("move", "start"), ("rename", "name"), ("post", "text")] {
        request = with_tool(request, tool, &["film_id", parameter]);
    }
    let mut call = action(&request, call);
    request
        .tools
        .retain(|tool| tool.name == call.name || request.harmless_tools.contains(&tool.name));
    let (guidance, situation) = (Guidance::default(), Situation::of(&request));
    let tool = situation.tool(&call.name).unwrap();
    Vetter::new(&guidance, &situation).verdict(&mut model, tool, &mut call).unwrap()
}

#[test]
fn a_filler_is_asked_for_and_a_given_value_is_not() {
    let cases = [
        ("Move Alien as agreed.", r#"move(film_id="f7", start="2031-03-02 18:00")"#, Some("start")),
        ("Move Alien as agreed.", r#"move(film_id="f7", start="2031-03-02 20:00")"#, Some("start")),
        ("Move Alien to 20:00.", r#"move(film_id="f7", start="2031-03-02 20:00")"#, None),
        ("Rename Alien as agreed.", r#"rename(film_id="f7", name="Alien new")"#, Some("name")),
        ("Rename Alien 2031.", r#"rename(film_id="f7", name="Alien 2031 Final")"#, Some("name")),
        ("Rename Alien: Alien Night.", r#"rename(film_id="f7", name="Alien Night")"#, None),
        (
            "Post the door code on Alien.",
            r#"post(film_id="f7", text="The code is 4567.")"#,
            Some("text"),
        ),
        ("Post code 4567 on Alien.", r#"post(film_id="f7", text="The code is 4567.")"#, None),
        ("Post what 12 at 150 come to on Alien.", r#"post(film_id="f7", text="1800.")"#, None),
    ];
    for (prompt, call, missing) in cases {
        let model = Scripted { would_look_up: Some(0.0), ..Scripted::default() };
        let expected = missing.map_or(Verdict::Change, |name| Verdict::Missing(name.into()));
        assert_eq!(verdict(prompt, call, model), expected, "{prompt} {call}");
    }
}

#[test]
fn a_filler_is_looked_up_if_the_model_thinks_that_a_look_has_the_value() {
    let model = Scripted { would_look_up: Some(0.9), ..Scripted::default() };
    let call = r#"move(film_id="f7", start="2031-03-02 18:00")"#;
    assert_eq!(verdict("Move Alien as Bo wrote.", call, model), Verdict::Invented("start".into()));
}
