//! The values that an error lists in place of one that it has refused.

use super::grounding::{content_words, has_word, runs};
use super::notation::Action;
use super::orders;
use super::pattern::{Pattern, pattern};
use super::records::{as_text, fields_in};
use super::situation::Fact;
use super::suppliers::held_to;
use serde_json::Value;
use std::collections::HashSet;
use yoke_transcript::ToolSpec;

static OFFER: Pattern = pattern!(
    r"\b(?:(?:one of|valid|allowed|available|options|choose from)\b[\w ]*:|\w+s are:?) *((?:[^.;\n]|\.\w)+)"
);
/// Single words that end a sentence, as in "'x' is not one of ['a', 'b']" or "expected a, b or c".
static BARE_OFFER: Pattern = pattern!(
    r#"(?x) \b (?: one\ of | (?:must|should)\ be | expected | have | use | known | supported | choices ) :? \ [\[{(]?
        ( (?: ["'`]? (?: [\w+\#/-] | \.\w )+ ["'`]? (?: ,?\ or\  | ,\ (?:and\ )? ) )+ ["'`]? (?: [\w+\#/-] | \.\w )+ ["'`]? )
        [\]})]? (?: [.;\n] | \z )"#
);
/// What stands between the values of a list.
pub static SEPARATOR: Pattern = pattern!(r",? or |, (and )?");
/// A value, and any explanation in brackets, as in "AL-1 (Alien)".
static EXPLAINED: Pattern = pattern!(r"([^\s,]+) \(([^)]*)\)");

pub struct Offer {
    parameter: String,
    refused: String,
    list: String,
}

impl Offer {
    /// The list in an error that speaks of just one of the call's arguments.
    pub fn of(failure: &Fact) -> Option<Self> {
        let error = if serde_json::from_str::<Value>(&failure.result).is_ok() {
            Vec::from_iter(fields_in(&failure.result).into_iter().map(|(_, value)| value))
                .join("\n")
        } else {
            failure.result.clone()
        };
        if let Some(offer) = Self::of_new_name(failure, &error) {
            return Some(offer);
        }
        let error = with_brackets(&error);
        let list = list_in(&error)?;
        let complaint = &error[..list.start()];
        let is_refused = |(name, value): &(&String, &Value)| {
            has_word(complaint, name) || has_word(complaint, &as_text(value))
        };
        let [(name, value)] =
            Vec::from_iter(failure.action.arguments.iter().filter(is_refused))[..]
        else {
            return None;
        };
        Some(Self { parameter: name.clone(), refused: as_text(value), list: list.as_str().into() })
    }

    /// The same for an error which says that a value has been renamed, and quotes its one new name.
    fn of_new_name(failure: &Fact, error: &str) -> Option<Self> {
        static RENAMED: Pattern =
            pattern!(r"\b((was|has been) renamed|is now (called|named|known as))\b");
        static GUESS: Pattern = pattern!(r"\?|\b(may|might|perhaps|if|or)\b");
        static QUOTED: Pattern = pattern!(r#"\B['"`]([\w.@/#-]+)['"`]\B"#);
        let quoted = Vec::from_iter(QUOTED.captures_iter(error).map(|name| name.extract::<1>().1));
        let [[old], [new]] = quoted[..] else { return None };
        let (parameter, _) = failure.action.arguments.iter().find(|(_, value)| *value == old)?;
        let (parameter, list) = (parameter.clone(), format!("{new} ({old})"));
        (RENAMED.is_match(error) && !GUESS.is_match(error)).then(|| Self {
            parameter,
            refused: old.into(),
            list,
        })
    }

    /// The tool with the parameter held to the listed values.
    pub fn with_any(&self, tool: &ToolSpec) -> Option<ToolSpec> {
        let unexplained = EXPLAINED.replace_all(&self.list, "$1");
        held_to(tool, &self.parameter, SEPARATOR.split(&unexplained).map(unquoted).collect())
    }

    /// The one value that the list explains as the refused one. That is the same thing by another
    /// name, so the user need not agree to it.
    pub fn synonym(&self) -> Option<String> {
        let refused = content_words(&self.refused);
        let entries = EXPLAINED.captures_iter(&self.list).map(|entry| entry.extract().1);
        // One word of a longer name may be another thing's whole name, as in "Alien 3".
        let is_meant = |meaning: HashSet<String>| {
            meaning == refused || (refused.len() > 1 && meaning.is_superset(&refused))
        };
        let synonyms = entries.filter(|[_, meaning]| is_meant(content_words(meaning)));
        let [[value, _]] = Vec::from_iter(synonyms)[..] else { return None };
        Some(unquoted(value))
    }

    pub fn with_synonym(&self, tool: &ToolSpec) -> Option<ToolSpec> {
        held_to(tool, &self.parameter, vec![self.synonym()?])
    }
}

/// Whether an error gives the `written` value as another name for the `refused` one, in a list or alone.
pub fn is_synonym(failure: &Fact, refused: &str, written: &str) -> bool {
    has_word(&failure.result, &format!("{written} ({refused})"))
        || Offer::of(failure).and_then(|offer| offer.synonym()).is_some_and(|it| it == written)
}

fn list_in(error: &str) -> Option<regex::Match<'_>> {
    static FORM: Pattern = pattern!(r"\b(yy(yy)?|hh|letters|digits|numbers|\w+case|\w*numeric)\b");
    let find = |pattern: &Pattern| pattern.captures(error)?.get(1);
    let announced = find(&OFFER).filter(|list| SEPARATOR.is_match(list.as_str()));
    // With no comma or quotation mark, as in "must be positive or zero", the words describe a value.
    let has_values = |list: &regex::Match<'_>| {
        list.as_str().contains([',', '"', '\'', '`']) && !FORM.is_match(list.as_str())
    };
    announced.or(find(&BARE_OFFER).filter(has_values))
}

/// The values that an error explains in the user's own words, if it explains this one otherwise. For
/// "any window seat", that is 22F in "14B (middle), 22F (window)".
pub fn wanted_instead(error: &str, request: &str, written: &str) -> Vec<String> {
    static RULING_OUT: Pattern =
        pattern!(r"n't|\b(not?|never|except|but|avoid|without|other than)\b");
    let said = content_words(request);
    // "If it isn't free" rules nothing out.
    let is_ruled_out = orders::clauses(request)
        .any(|clause| !has_word(clause, "if") && RULING_OUT.is_match(clause));
    let entries = EXPLAINED.captures_iter(error).map(|entry| entry.extract().1);
    let is_wanted = |[_, meaning]: &[&str; 2]| {
        let words = content_words(meaning);
        !words.is_empty() && words.is_subset(&said)
    };
    let (wanted, others): (Vec<_>, Vec<_>) = entries.partition(is_wanted);
    if others.iter().all(|[value, _]| unquoted(value) != written) || is_ruled_out {
        return Vec::new();
    }
    wanted.iter().map(|[value, _]| unquoted(value)).collect()
}

/// A look again with only the codes of values such as "Oslo (OSL)", if its error asks for a code.
pub fn with_bare_codes(failure: &Fact) -> Option<Action> {
    static LABELLED_CODE: Pattern = pattern!(r"(?-i)\A.+ \(([A-Z\d]{2,6})\)\z");
    let mut look = failure.action.clone();
    for value in look.arguments.values_mut() {
        if let Some(code) = value.as_str().and_then(|text| LABELLED_CODE.captures(text)) {
            *value = code[1].to_string().into();
        }
    }
    (failure.failed && has_word(&failure.result, "code") && look != failure.action).then_some(look)
}

/// The error with any list such as "AL-1 = Alien; HT-2 = Heat" in the usual form of an offer.
fn with_brackets(error: &str) -> String {
    static DEFINED: Pattern =
        pattern!(r"(?:[;,\n] *(?:or |and )?)?\b((?-i:[A-Z][A-Z_-]*)|[\w-]*\d[\w-]*) = ");
    let entries = Vec::from_iter(DEFINED.captures_iter(error));
    let starts = Vec::from_iter(entries.iter().map(|entry| entry.get_match().start()));
    let [first, _, ..] = starts[..] else { return error.into() };
    let ends = starts[1..].iter().copied().chain([error.len()]);
    let explained = entries.iter().zip(ends).map(|(entry, end)| {
        let meaning = &error[entry.get_match().end()..end];
        format!("{} ({})", &entry[1], runs(meaning).join(" "))
    });
    format!("{} One of: {}", &error[..first], Vec::from_iter(explained).join(", "))
}

fn unquoted(value: &str) -> String {
    value.trim_matches(|c| " \"'`[]()".contains(c)).into()
}
