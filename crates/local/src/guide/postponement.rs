//! A change that the user has put off, as in "draft it, and don't send it yet". The model sees only the order.

use super::excess::SENDING;
use super::grounding::{has_word, spelt_out};
use super::orders::words_of_name;
use super::pattern::{Pattern, pattern};
use super::situation::Situation;
use yoke_transcript::ToolSpec;

/// Later in a sentence, these words may be those of a message to pass on.
static NOT_YET: Pattern = pattern!(
    r"(?x) (?: \A | [.!?;]\s+ | \ [-–—]\ | \b(?:but|and)\ ) (?:please\ )? (?: don['’]?t | do\ not ) \ (\w+)
           (?: \ (?: it | them | that | this | anything | out | off | just ) )* \ yet \b"
);
static PREVIEW: Pattern = pattern!(
    r"(?x) \b (?: (?: let\ me | I\ want\ to | I'd\ like\ to ) \ (?: see | read | check | review | approve ) | show\ me )
              \ (?: it | the\ (?: draft | text | wording ) ) \ (?: first | before ) \b
         | \b run\ it\ (?: by | past )\ me \b"
);

/// The changing tools that the request says not to use yet.
pub fn tools<'a>(situation: &Situation<'a>) -> Vec<&'a ToolSpec> {
    let question = situation.question();
    // With the verb elsewhere too, only some of its items are put off. But a text is held back even then,
    // since "send Bo a note" is how people ask for a draft.
    let verbs = NOT_YET.captures_iter(&question).map(|found| found.extract::<1>().1[0]);
    let rest = NOT_YET.replace_all(&question, " ");
    let verbs =
        Vec::from_iter(verbs.filter(|verb| SENDING.is_match(verb) || !has_word(&rest, verb)))
            .join(" ");
    let puts_off_sending = PREVIEW.is_match(&question) || SENDING.is_match(&verbs);
    let is_put_off = |tool: &&ToolSpec| {
        (puts_off_sending && sends(tool)) || !words_of_name(&verbs, &tool.name).is_empty()
    };
    situation.all_changing_tools().filter(is_put_off).collect()
}

/// How the answer starts if a change has been put off. The model would report it as made.
pub fn opening(situation: &Situation<'_>) -> Option<&'static str> {
    let tool = *tools(situation).first()?;
    Some(if sends(tool) {
        " I have not sent it. The draft is: \""
    } else {
        " As you asked, I have not"
    })
}

/// A tool that only saves a draft sends nothing.
fn sends(tool: &ToolSpec) -> bool {
    let name = spelt_out(&tool.name);
    SENDING.is_match(&name) && (has_word(&name, "send") || !name.contains("draft"))
}
