//! The prompt that the model thinks about: all that is known, and the request.
//!
//! It shows no calls and no parameters. Shown those, the model thinks about how it would call the
//! tools, and takes the results for mere examples.

use super::prose::{self, Aids};
use crate::guide::grounding::spelt_out;
use crate::guide::names::Names;
use crate::guide::notation::on_one_line;
use crate::guide::pattern::{Pattern, pattern};
use crate::guide::records::as_text;
use crate::guide::situation::{Entry, Fact, Situation, facts_in};
use crate::guide::writer::{Draft, Thinking};
use crate::guide::{paging, plan, scratchpad};

/// A longer one takes too long to read, and the model loses its way in it.
const MAX_BYTES: usize = 8000;

const ROLE: &str = "You are a careful assistant. Think briefly.";
const FOR_AN_ORDER: &str = "Work out exactly what has to be done.";
/// The model misreads a list if it names the records that fit before it has been through them.
const METHOD: &str = "Before I decide anything, I'll note what the data says, one record at a time and with only the values that matter here.\n\n";
const GOES_ON: &str = "The list goes on, and the rest has not been read.\n";
const FOR_A_QUESTION: &str = "Answer in a sentence or two.";

static COMPARING: Pattern =
    pattern!(r"\b(past|over|above|beyond|exceed\w*|under|below|low|short|than|within|reached)\b");

/// `sorted` is a list that code has put in order, or empty. There is no draft if it would be too long.
pub fn draft(situation: &Situation<'_>, is_order: bool, sorted: &str) -> Option<Draft> {
    let facts = facts_in(&situation.entries);
    let (looks, changes): (Vec<&Fact>, Vec<&Fact>) = facts.partition(|fact| fact.is_harmless);
    let is_latest = |(place, look): &(usize, &&Fact)| {
        !look.is_fruitless() && looks[place + 1..].iter().all(|later| later.action != look.action)
    };
    let finds = looks.iter().enumerate().filter(is_latest).map(|(_, look)| *look);
    let abilities = plan::tools(situation)
        .filter(|_| is_order)
        .map(|tool| format!("- {}: {}\n", spelt_out(&tool.name), on_one_line(&tool.description)));
    let compares = COMPARING.is_match(&situation.question());
    let aids = Aids { compares, names: Names::of(situation) };
    let sections = [
        ("The data", entries(&Vec::from_iter(finds), &aids) + sorted),
        ("Earlier in the conversation", earlier_talk(situation)),
        ("Changes that you have made or tried", entries(&changes, &aids)),
        ("What you can do", abilities.collect()),
    ];
    let sections = sections.iter().filter(|(_, text)| !text.is_empty());
    let mut shown: String = sections.map(|(title, text)| format!("{title}:\n{text}\n")).collect();
    let task = if is_order { FOR_AN_ORDER } else { FOR_A_QUESTION };
    // In the system's text, the model overlooks the date.
    shown += &format!("{}\n\nRequest: {}\n\n{task}", scratchpad::today(), situation.question());

    let mut system = vec![ROLE.to_string()];
    system.extend(situation.system.iter().cloned());
    let is_short = shown.len() <= MAX_BYTES;
    let opening = format!("Okay, let's see. The user says: \"{}\" {METHOD}", situation.question());
    let draft = Draft::asking(&system.join("\n\n"), shown, &opening);
    is_short.then_some(Draft { thinking: Thinking::Open, ..draft })
}

/// The results under their headings, with the pages of a list as one. The model takes a cursor for
/// something that the user has said.
fn entries(facts: &[&Fact], aids: &Aids) -> String {
    let is_same_list =
        |this: &&Fact, next: &&Fact| this.is_harmless && heading(this, aids) == heading(next, aids);
    let entry = |pages: &[&Fact]| {
        let text = |page: &&Fact| {
            let text = prose::of(page, aids);
            if pages.len() > 1 { without_footer(&text).into() } else { text }
        };
        let texts = Vec::from_iter(pages.iter().map(text));
        let goes_on = pages.last().is_some_and(|last| paging::goes_on(&last.result) == Some(true));
        format!(
            "# {}\n{}\n{}",
            heading(pages[0], aids),
            texts.join("\n"),
            if goes_on { GOES_ON } else { "" }
        )
    };
    facts.chunk_by(is_same_list).map(entry).collect()
}

/// A page without a last line that only says where it stands. The model would take the next page for
/// another list.
fn without_footer(page: &str) -> &str {
    match page.rsplit_once('\n') {
        Some((records, last))
            if !last.trim_start().starts_with("- ") && paging::goes_on(last).is_some() =>
        {
            records.trim_end()
        }
        _ => page,
    }
}

/// Such as "get order (order id: 17)".
fn heading(fact: &Fact, aids: &Aids) -> String {
    let mut arguments = Vec::from_iter(&fact.action.arguments);
    arguments.retain(|(name, value)| !fact.is_harmless || !paging::picks_page(name, value));
    let pairs = arguments.iter().map(|(name, value)| {
        let gloss = aids.gloss(name, value, &fact.action.arguments);
        format!("{}: {}{gloss}", spelt_out(name), as_text(value))
    });
    let pairs = Vec::from_iter(pairs).join(", ");
    let about = if pairs.is_empty() { String::new() } else { format!(" ({pairs})") };
    on_one_line(&(spelt_out(&fact.action.name) + &about))
}

fn earlier_talk(situation: &Situation<'_>) -> String {
    let line = |entry: &Entry| match entry {
        Entry::User(text) => Some(format!("User: {text}\n")),
        Entry::Answer(text) => Some(format!("Assistant: {text}\n")),
        _ => None,
    };
    situation.entries[..situation.turn_start].iter().filter_map(line).collect()
}
