//! The guide's choices, with a scripted model that makes the mistakes of real ones.

mod adapting;
mod answers;
mod corrections;
mod detours;
mod errands;
mod figures;
mod files;
mod fillers;
mod goals;
mod keys;
mod limits;
mod lists;
mod mix_ups;
mod narrowing;
mod options;
mod plans;
mod prose;
mod records;
mod references;
mod requests;
mod shortlists;
mod surveys;
mod tallies;
mod thinker;
mod thoughts;

use super::notation::Action;
use super::*;
use serde_json::json;
use yoke_transcript::{CallResult, Message, Role, ToolSpec};

/// A model that takes the first ending that it is offered, except where a habit says otherwise.
#[derive(Default)]
struct Scripted {
    /// After a reply that ends so, it favours endings that start so, each far more than the next.
    habits: Vec<(&'static str, Vec<&'static str>)>,
    lines: Vec<(&'static str, &'static str)>,
    /// After a reply that ends so, it favours the first of two endings only a little.
    doubt: Option<&'static str>,
    /// The odds that it makes a call, and does not answer.
    would_call: Option<f32>,
    /// It would ask the user for any value, but gives a look these odds.
    would_look_up: Option<f32>,
    /// The odds that the user asks for each of these tools, when it is judged alone.
    tool_odds: Vec<(&'static str, f32)>,
    /// A record fits if it has one of these texts. With none, the model cannot tell.
    fitting: Vec<&'static str>,
    /// The odds that it gives a record which does not fit.
    misfit: f32,
    /// Each is written once, except the last of its tool.
    calls: Vec<&'static str>,
    /// The tools as they were when each call was written.
    held_to: Vec<ToolSpec>,
}

impl Scripted {
    /// It ranks tools in the order of these calls.
    fn writing(calls: &[&'static str]) -> Self {
        let names = calls.iter().map(|call| &call[..call.find('(').unwrap()]).collect();
        let habits = vec![("Call:", names), ("Effect:", vec!["changes"]), ("request?", vec!["No"])];
        Self { habits, calls: calls.into(), ..Self::default() }
    }

    fn picking(mut self, after: &'static str, ending: &'static str) -> Self {
        self.habits.insert(0, (after, vec![ending]));
        self
    }

    fn saying(mut self, after: &'static str, line: &'static str) -> Self {
        self.lines.push((after, line));
        self
    }
}

impl Writer for Scripted {
    fn odds(&mut self, draft: &Draft, endings: &[String]) -> Result<Vec<f32>> {
        if draft.reply.ends_with("Fits:") {
            let fits = self.fitting.iter().any(|text| draft.reply.contains(text));
            let yes = if self.fitting.is_empty() {
                0.5
            } else {
                self.misfit.max(f32::from(u8::from(fits)))
            };
            return Ok(vec![yes, 1.0 - yes]);
        } else if let Some((_, yes)) = self
            .tool_odds
            .iter()
            .find(|(tool, _)| draft.reply.starts_with(&format!("Does the user say to \"{tool}\"")))
        {
            return Ok(vec![*yes, 1.0 - yes]);
        } else if let Some(call) = self.would_call.filter(|_| endings[0] == scratchpad::CALL) {
            return Ok(vec![call, 1.0 - call]);
        } else if let Some(look) = self.would_look_up
            && endings.last().is_some_and(|last| last == " look it up")
        {
            return Ok(vec![0.0, 1.0 - look, look]);
        }
        let habit = self.habits.iter().find(|(after, _)| draft.reply.ends_with(after));
        let rank = |(place, ending): (usize, &String)| match habit {
            Some((_, liked)) => liked.iter().position(|start| ending.trim().starts_with(start)),
            None => Some(place),
        };
        if self.doubt.is_some_and(|after| draft.reply.ends_with(after)) {
            return Ok(vec![0.6, 0.4]);
        }
        let weights = endings.iter().enumerate().map(rank);
        Ok(weights.map(|rank| rank.map_or(0.0, |rank| 0.01_f32.powi(rank as i32))).collect())
    }

    fn until(&mut self, draft: &Draft, _: &[&str], _: usize) -> Result<String> {
        let line = self.lines.iter().find(|(after, _)| draft.reply.ends_with(after));
        Ok(line.map_or(" So it is.", |(_, line)| line).into())
    }

    fn block(&mut self, draft: &Draft, _: &[&str], _: usize) -> Result<Option<String>> {
        let block = self.lines.iter().find(|(after, _)| draft.reply.ends_with(after));
        Ok(block.map(|(_, text)| text.to_string()))
    }

    fn call(&mut self, _: &Draft, tool: &ToolSpec) -> Result<Option<Action>> {
        self.held_to.push(tool.clone());
        let is_allowed = |call: &str| {
            let mut choices = tool.parameters().filter_map(|(_, schema)| schema["enum"].as_array());
            choices.all(|values| values.iter().any(|value| call.contains(&value.to_string())))
        };
        let is_own = |call: &&str| call.starts_with(&format!("{}(", tool.name)) && is_allowed(call);
        let Some(place) = self.calls.iter().position(is_own) else { return Ok(None) };
        let is_last = self.calls.iter().copied().filter(is_own).count() == 1;
        let text = if is_last { self.calls[place] } else { self.calls.remove(place) };
        Ok(Some(Action::parse(tool, &text[tool.name.len() + 1..]).unwrap().0))
    }

    fn room_to_think(&self) -> usize {
        0
    }
}

/// A request to a cinema, after these calls. A result that starts with `!` is an error.
fn cinema(prompt: &str, calls: &[(&str, &str)]) -> Request {
    let tool = |name: &str, properties: serde_json::Value, required: &[&str]| {
        ToolSpec::new(name, "", json!({"properties": properties, "required": required}))
    };
    let text = json!({"type": "string"});
    let tools = vec![
        tool("search", json!({"query": text}), &["query"]),
        tool("films", json!({"page": {"type": "integer"}}), &[]),
        tool("details", json!({"film_id": text}), &["film_id"]),
        tool("buy", json!({"film_id": text, "seats": {"type": "integer"}}), &["film_id", "seats"]),
        tool("review", json!({"film_id": text}), &["film_id"]),
    ];
    let mut messages = vec![Message::user(prompt)];
    for (number, (call, result)) in calls.iter().enumerate() {
        let (name, arguments) = call.split_once('(').unwrap();
        let action = Action::parse(&tools[0], arguments).unwrap().0;
        let call = Call::new(number.to_string(), name, json!(action.arguments).to_string());
        let text = vec![yoke_transcript::Part::text(result.trim_start_matches('!'))];
        let result = CallResult::new(number.to_string(), text, result.starts_with('!'));
        messages.push(Message::new(Role::Assistant, vec![call.into()]));
        messages.push(Message::new(Role::User, vec![result.into()]));
    }
    let mut request = Request::new(messages);
    request.harmless_tools = ["search", "films", "details"].map(String::from).into();
    request.tools = tools;
    request
}

/// The step's calls, or the start of its answer, after any notes.
fn step(request: &Request, model: &mut impl Writer) -> String {
    let (guidance, mut situation) = (Guidance::default(), Situation::of(request));
    let mut notes = split(&guidance, &mut situation, model).unwrap();
    let step = step_through_errands(&guidance, &mut situation, model, &mut notes).unwrap();
    notes
        + &match step {
            Step::Calls(calls) => Vec::from_iter(calls.iter().map(Action::to_string)).join("; "),
            Step::Answer(answer) => answer.start.trim().into(),
        }
}

const BUY: &str = r#"buy(film_id="f7", seats=2)"#;
const DETAILS: &str = r#"details(film_id="f7")"#;
const SEARCH: &str = r#"search(query="Alien")"#;

#[test]
fn a_change_that_was_asked_for_is_made_once() {
    let prompt = "Buy two seats for f7.";
    assert_eq!(step(&cinema(prompt, &[]), &mut Scripted::writing(&[BUY])), BUY);
    let again = cinema(prompt, &[(BUY, "Bought. To buy more, try again."), (DETAILS, "{}")]);
    assert_eq!(step(&again, &mut Scripted::writing(&[BUY])), "So it is.");
}

#[test]
fn a_question_gets_a_look_in_place_of_a_change() {
    let mut model = Scripted::writing(&[BUY, DETAILS]).picking("Wants: to", "know");
    assert_eq!(step(&cinema("Have I got two seats for f7?", &[]), &mut model), DETAILS);
}

#[test]
fn a_change_of_another_kind_than_was_asked_for_is_not_made() {
    let model = Scripted::writing(&[r#"review(film_id="f7")"#]).picking("Asked for:", "buy");
    let mut model = model.picking("Asked for: buy", "nothing more").picking(" So", "no");
    assert_eq!(
        step(&cinema("Buy two seats for f7.", &[(DETAILS, "On.")]), &mut model),
        "So it is."
    );
}

#[test]
fn a_made_up_id_is_looked_up_or_asked_for() {
    for made_up in [BUY, r#"buy(film_id="Alien", seats=2)"#] {
        let request = cinema("Buy two seats for Alien.", &[]);
        assert_eq!(step(&request, &mut Scripted::writing(&[made_up, SEARCH])), SEARCH);
    }
    let request = cinema("Buy two seats.", &[]);
    let answer = step(&request, &mut Scripted::writing(&[BUY, SEARCH]));
    assert_eq!(answer, "I need to know the film id.");
}

#[test]
fn a_look_does_not_start_from_a_made_up_number() {
    let mut request = cinema("How long is Alien in hours?", &[]);
    let schema = json!({"properties": {"minutes": {"type": "number"}}, "required": ["minutes"]});
    request.tools.push(ToolSpec::new("hours", "", schema));
    request.harmless_tools.push("hours".into());
    assert_eq!(step(&request, &mut Scripted::writing(&["hours(minutes=90)", SEARCH])), SEARCH);
}

#[test]
fn a_made_up_value_is_asked_for_and_one_in_other_words_is_not() {
    let model = || Scripted::writing(&[BUY]);
    let doubters = [
        model().picking(" So", "ask"),
        model().saying("Answer:", " The user did not say.").saying("seats =", " 2"),
        model().saying("seats =", " ?"),
    ];
    for mut model in doubters {
        assert_eq!(
            step(&cinema("Buy seats for f7.", &[]), &mut model),
            "I need to know the seats."
        );
    }
    let request = cinema("Buy a pair of seats for f7.", &[]);
    assert_eq!(step(&request, &mut model().saying("seats =", " 2")), BUY);
}

#[test]
fn a_number_in_a_change_is_worked_out_and_its_sum_is_done_in_code() {
    let request = cinema("Buy seats for f7, for three couples.", &[]);
    let model = || Scripted::writing(&[BUY, DETAILS]);
    let mut sloppy = model().saying("seats =", " 3 * 2 = 5").saying("= 6", "");
    assert_eq!(step(&request, &mut sloppy), r#"buy(film_id="f7", seats=6)"#);
    let request = cinema("Buy all but two of the seats for f7.", &[]);
    let mut guessing = model().saying("Answer:", " Assuming that there are 4 seats.");
    assert_eq!(step(&request, &mut guessing), DETAILS);
}

#[test]
fn the_user_is_asked_which_of_several_fitting_items_they_mean() {
    let found = r#"[{"id": "f7", "title": "Alien"}, {"id": "f8", "title": "Alien Nation"}]"#;
    let review = r#"review(film_id="f8")"#;
    let after = |prompt| {
        let mut model = Scripted::writing(&[review]).picking("Asked for:", "review");
        model.habits.push((" So", vec!["yes", "ask"]));
        step(&cinema(prompt, &[(SEARCH, found)]), &mut model)
    };
    assert_eq!(after("Review Alien."), "More than one film id fits. Which do you mean:");
    assert_eq!(after("Review Alien Nation."), review);
}

#[test]
fn a_further_change_needs_the_models_own_wish_and_a_reason() {
    let review = r#"review(film_id="f7")"#;
    let request = cinema("Get two seats for f7, and rate it.", &[(BUY, "Bought.")]);
    let after = |wish, reason| {
        let model = Scripted::writing(&[review]).picking("Bought.\n", wish);
        step(&request, &mut model.saying("Answer:", reason))
    };
    assert_eq!(after("Call", " To rate it is to review it."), review);
    assert_eq!(after("Call", " The seats are bought."), "The seats are bought.");
    assert_eq!(after("Answer", " To rate it is to review it."), "To rate it is to review it.");
}

#[test]
fn a_change_is_checked_even_if_the_model_takes_it_for_a_look() {
    for change in [BUY, r#"review(film_id="f7")"#] {
        let mut model = Scripted::writing(&[change, DETAILS]).picking("Wants: to", "know");
        model.doubt = Some("Effect:");
        assert_eq!(step(&cinema("Are two seats left for f7?", &[]), &mut model), DETAILS);
    }
}

#[test]
fn an_id_that_an_error_only_echoes_stays_made_up() {
    let request = cinema("Buy two seats.", &[(DETAILS, "!There is no film f7.")]);
    assert_eq!(step(&request, &mut Scripted::writing(&[BUY])), "I need to know the film id.");
}

#[test]
fn a_total_in_an_answer_is_added_up_in_code() {
    let request = cinema("How long are both?", &[("films()", "[95, 117]")]);
    let model = Scripted::default().picking("\n", "Answer").saying("212\nAnswer:", " 212 minutes.");
    let model = model.saying("above:", " 95 + 117 = 202").saying("= 212", "");
    assert_eq!(step(&request, &mut model.saying("Answer:", " 202 minutes.")), "212 minutes.");
}

#[test]
fn a_condition_is_looked_into_and_then_obeyed() {
    let prompt = "Buy two seats for f7 if it is short.";
    let model = || Scripted::writing(&[BUY, DETAILS]).saying("The tools say:", " it is long");
    assert_eq!(step(&cinema(prompt, &[]), &mut model()), DETAILS);
    let looked = cinema(prompt, &[(DETAILS, "Three hours")]);
    assert_eq!(step(&looked, &mut model().picking("claim is:", "true")), BUY);
    assert_eq!(
        step(&looked, &mut model().picking("claim is:", "false")),
        format!("Skipped: {BUY}, because: it is long\nI did not do it, because")
    );
    let otherwise =
        cinema("Review f7 if it is short, or else buy two seats.", &[(DETAILS, "Long")]);
    let mut model = model().picking("claim is:", "false").picking("when that is:", "false");
    assert_eq!(step(&otherwise, &mut model), BUY);
}

#[test]
fn an_item_that_the_model_picks_must_be_one_that_was_meant() {
    let after = |list| cinema("Buy two seats for the shortest film.", &[("films()", list)]);
    let model = || Scripted::writing(&[BUY, DETAILS]).saying("Only:", " the shortest film");
    let only_ids = after(r#"["f7", "f8"]"#);
    assert_eq!(step(&only_ids, &mut model().picking("claim is:", "true")), DETAILS);
    let request = after(r#"[{"id": "f7", "minutes": 95}, {"id": "f8", "minutes": 117}]"#);
    assert_eq!(step(&request, &mut model().picking("claim is:", "true")), BUY);
    assert_eq!(step(&request, &mut model().picking("claim is:", "unknown")), DETAILS);
}

#[test]
fn only_calls_of_one_tool_go_out_together() {
    let request = cinema("Compare f7 and f8, and buy two seats.", &[]);
    let calls = [DETAILS, r#"details(film_id="f8")"#, BUY];
    let together = step(&request, &mut Scripted::writing(&calls).picking(";", "details"));
    assert_eq!(together, r#"details(film_id="f7"); details(film_id="f8")"#);
    assert_eq!(step(&request, &mut Scripted::writing(&calls).picking(";", "buy")), DETAILS);
}

#[test]
fn a_failed_call_is_corrected_or_retried_and_a_failed_change_is_admitted() {
    let mended = r#"search(query="alien")"#;
    let after = |error| cinema("Find Alien.", &[(SEARCH, error)]);
    assert_eq!(step(&after("!Use lower case."), &mut Scripted::writing(&[SEARCH, mended])), mended);
    assert_eq!(step(&after("!Busy. Try again."), &mut Scripted::writing(&[SEARCH])), SEARCH);
    let refused = cinema("Buy two seats for f7.", &[(BUY, "!Sold out.")]);
    assert_eq!(step(&refused, &mut Scripted::writing(&[BUY])), "That did not work:");
}

#[test]
fn an_announced_call_is_made_and_a_tool_is_tried_before_a_refusal() {
    for opening in [
        " I will look it up.",
        " As an AI, I cannot browse.",
        " Sorry, I don't have the capability.",
        " Use search(query).",
    ] {
        let mut model = Scripted::writing(&[SEARCH]).saying("Answer:", opening);
        model.habits.push(("", vec!["Answer"]));
        assert_eq!(step(&cinema("Is Alien on?", &[]), &mut model), SEARCH, "{opening}");
    }
}

#[test]
fn a_list_is_read_to_its_end() {
    let pages = [
        (r#"{"films": ["f1"], "has_more": true}"#, true),
        (r#"{"films": ["f1"], "nextCursor": "x"}"#, true),
        ("f1 (page 1 of 2)", true),
        ("id,title\nf1,Up\n# Offset=0 Total=3", true),
        ("id,title\nf1,Up\n# Offset=0 Total=1", false),
        ("f1: Up\n# Total=1", false),
        (r#"{"films": ["f1"], "page": 1, "total_pages": 1}"#, false),
        (r#"{"films": ["f1"], "has_more": false}"#, false),
        (r#"{"films": [], "total": 3}"#, false),
        (r#"{"films": ["f1"], "total": 3}"#, true),
        (r#"{"films": ["f1"], "total": 1}"#, false),
        (r#"["f1"]"#, false),
        (r#"{"pageCount": 3, "films": ["f1"], "page": 1}"#, true),
        (r#"{"films": ["f1"], "meta": {"current_page": 2, "last_page": 2}}"#, false),
        (r#"{"films": ["f1"], "isLast": false}"#, true),
        (r#"{"films": [{"id": "f1", "tags": []}], "next": "x"}"#, true),
        (r#"{"films": [{"id": "f1", "total": 9, "next_show": "19:00"}]}"#, false),
        ("f1\nShowing 1-5 of 14", true),
        ("f1\nShowing 11 to 14 of 14", false),
        ("f1\n... and 3 more", true),
        ("f1\nROWS 1 REMAINING 2", true),
        ("f1\nROWS 1 REMAINING 0", false),
        ("f1\n2 remaining", true),
        ("f1\n5 older films; pass page=2", true),
        ("f1\n(more: page 2 of 2)", true),
        ("f1\nNo more. Page 2 of 2", false),
        ("total: 0\nfilms: []", false),
    ];
    for (page, goes_on) in pages {
        let mut model = Scripted::writing(&["films(page=2)"]).picking("\n", "Answer");
        let taken = step(&cinema("What is on?", &[("films()", page)]), &mut model);
        assert_eq!(taken == "films(page=2)", goes_on, "{page}");
    }
}

#[test]
fn a_repeated_look_turns_to_what_has_not_been_looked_at() {
    let request = cinema("Which is longest?", &[("films()", r#"["f7", "f8"]"#), (DETAILS, "2 h")]);
    let mut model = Scripted::writing(&[DETAILS, r#"details(film_id="f8")"#]);
    assert_eq!(step(&request, &mut model), r#"details(film_id="f8")"#);
    assert_eq!(model.held_to[1].input_schema["properties"]["film_id"]["enum"], json!(["f8"]));
}

#[test]
fn only_a_tool_that_takes_a_command_passes_for_a_look_on_weak_odds() {
    for (parameter, call, is_made) in
        [("command", r#"conserve(command="f7")"#, true), ("note", r#"conserve(note="f7")"#, false)]
    {
        let mut request = cinema("Is f7 worn?", &[]);
        let schema =
            json!({"properties": {parameter: {"type": "string"}}, "required": [parameter]});
        request.tools.push(ToolSpec::new("conserve", "", schema));
        let mut model = Scripted::writing(&[call]).picking("Wants: to", "know");
        model.doubt = Some("Effect:");
        assert_eq!(step(&request, &mut model) == call, is_made, "{call}");
    }
}

#[test]
fn an_offer_is_not_taken_for_an_announced_call() {
    let request = cinema("Is Alien on?", &[]);
    for (answer, is_announced) in
        [("If you like, I'll buy it.", false), ("I'll see if you have seats.", true)]
    {
        assert_eq!(claims::announcement(answer, &request).is_some(), is_announced, "{answer}");
    }
}
