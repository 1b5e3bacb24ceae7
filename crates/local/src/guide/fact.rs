//! A call with its result, and what code can tell of that result.

use super::layout::one_record_a_line;
use super::notation::{Action, result_line, shown_result};
use super::paging;
use super::pattern::{Pattern, pattern};
use yoke_model::Request;
use yoke_transcript::{Call, CallResult};

static NOTHING: Pattern = pattern!(
    r#"\A(\[\]|\{\}|null|\{\s*"\w+":\s*\[\]\s*\}|\{\s*"error":.*|error:.*|no \w+.{0,40})\z"#
);
/// A look's whole result, which says in words that there is nothing.
static NONE_FOUND: Pattern = pattern!(
    r#"(?x) \A [\W_]* (?: (?:message|result|detail) \W+ )?
        (?: (?: nothing | none | empty ) (?: \ (?:was\ )? (?:found|match|to\ show|list|result) .{0,40} )?
          | no \ \w+ .{0,40} | 0 \ \pL+ (?:\ found)? | [^\n]{0,40} \b (?: not\ found | returned\ no | gave\ no | has\ no\ match ) [^\n]{0,30}
        ) [\W_]* \z"#
);
/// The heading of a table with no rows.
static BARE_HEADING: Pattern =
    pattern!(r"\A([a-z_]+([,;\t][a-z_]+){3,}|[a-z_]*id([,;\t][a-z_]+)+|\|[^\n]*\|\n[ |:-]+)\z");
static NONE_COUNTED: Pattern = pattern!(
    r#"\A.{0,40}\b((count|total|found)"?[=:]? ?"?0|0 (results|matches))([^\d.].{0,30})?\z"#
);
static LATER: Pattern =
    pattern!(r"try again|retry|temporar|unavailable|rate.limit|busy|in.progress|still running");
static EXIT_STATUS: Pattern = pattern!(r"\n\[exit status \d+\]\z");

#[derive(Clone)]
pub struct Fact {
    pub action: Action,
    pub result: String,
    pub failed: bool,
    pub is_harmless: bool,
}

impl Fact {
    pub fn of(call: &Call, result: &CallResult, request: &Request) -> Self {
        let action = Action::from(call);
        let mut text = EXIT_STATUS.replace(&result.text(), "").into_owned();
        if !action.gives_exact_text() {
            text = one_record_a_line(&text);
        }
        let is_harmless = request.harmless_tools.contains(&call.name);
        Self { action, result: text, failed: result.is_error, is_harmless }
    }

    pub fn stated_result(&self) -> String {
        let show = if self.action.gives_exact_text() { result_line } else { shown_result };
        format!("{}{}", if self.failed { "Error: " } else { "" }, show(&self.result))
    }

    /// Whether it is a change that worked.
    pub fn has_taken_effect(&self) -> bool {
        !self.is_harmless && !self.failed
    }

    /// Whether a person, a rule or a hook has said no to it. The model must not look for a way round.
    pub fn was_denied(&self) -> bool {
        static DENIAL: Pattern =
            pattern!(r"\b(denied|refused|forbidden|not (run|allowed|permitted|authori[sz]ed))\b");
        self.failed && DENIAL.is_match(&self.result)
    }

    /// Whether it failed or found nothing.
    pub fn is_fruitless(&self) -> bool {
        let result = self.result.trim();
        self.failed
            || NOTHING.is_match(result)
            || (self.is_harmless
                && (NONE_FOUND.is_match(result)
                    || NONE_COUNTED.is_match(result)
                    || BARE_HEADING.is_match(result)
                    || paging::is_empty_page(result)))
    }

    /// The result, less any argument that it only echoes, as in "no order A-7". A made-up value
    /// would pass for a known one after that.
    pub fn news(&self) -> String {
        let mut news = self.result.clone();
        let texts = self.action.arguments.values().filter_map(|value| value.as_str());
        for text in texts.filter(|text| self.is_fruitless() && text.len() > 1) {
            news = news.replace(text, "");
        }
        news
    }

    /// Whether the result says that the same call may do better later.
    pub fn asks_for_patience(&self) -> bool {
        (self.is_harmless || self.is_fruitless()) && LATER.is_match(&self.result)
    }
}
