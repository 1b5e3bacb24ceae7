//! What a tool's name says of its effect. A small model takes some changes for looks, and a look
//! is not checked, so the name is trusted first.

use super::grounding::without_server;
use super::pattern::{Pattern, pattern};

static READING: Pattern =
    pattern!(r"\A(calc|calculate|compute|count|find|get|list|lookup|read|search|show)\z");
/// Verbs that are also common nouns, such as "order" or "book", are left to the model.
static CHANGING: Pattern = pattern!(
    r"(?x)\A(add|append|approve|assign|buy|cancel|clear|close|create|delete|deploy|disable|edit|enable
      |insert|install|invite|kill|lock|merge|modify|move|pay|publish|reboot|reject|remove|rename|renew
      |replace|reserve|reset|restart|revoke|save|sell|send|set|stop|submit|unlock|update|upload|write)\z"
);
static WORD: Pattern = pattern!(r"(?-i)[A-Z]?[a-z]+|[A-Z]+");

/// Whether a tool of this name only reads; nothing if the name does not say.
pub fn is_reading(name: &str) -> Option<bool> {
    let words = Vec::from_iter(
        WORD.find_iter(without_server(name).rsplit('.').next()?).map(|word| word.as_str()),
    );
    let is_changing = |word: &&str| CHANGING.is_match(word);
    let is_joined = words.iter().any(|word| ["and", "or"].contains(&&*word.to_lowercase()));
    match words.first()? {
        first if READING.is_match(first) && !is_joined => Some(true),
        first if is_changing(first) || words.last().is_some_and(is_changing) => Some(false),
        _ => None,
    }
}

/// Whether a text has a verb of change anywhere.
pub fn speaks_of_change(text: &str) -> bool {
    WORD.find_iter(text).any(|word| is_changing_verb(word.as_str()))
}

fn is_changing_verb(word: &str) -> bool {
    CHANGING.is_match(word.strip_suffix('s').unwrap_or(word))
}

/// Whether a description starts with a verb of change.
pub fn describes_change(description: &str) -> bool {
    /// These are nouns too, unless an object follows.
    static MAKING: Pattern = pattern!(
        r"\A\s*((book|change|make|mark|order|put|refund|start|turn)s?|take) (an?|the|one)\b"
    );
    let verb = description.split_whitespace().next().unwrap_or_default();
    MAKING.is_match(description) || is_changing_verb(verb)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_description_tells_of_a_change_only_by_its_first_verb() {
        let descriptions = [
            ("Take a snapshot of a disk", true),
            ("Cancels an order.", true),
            ("Books a table", true),
            ("Book details, by id", false),
            ("Takes a city, and gives its weather", false),
            ("Says whether to cancel an order", false),
            ("", false),
        ];
        for (description, is_change) in descriptions {
            assert_eq!(describes_change(description), is_change, "{description}");
        }
    }

    #[test]
    fn a_name_says_its_effect_only_if_it_is_plain() {
        let names = [
            ("get_order", Some(true)),
            ("listInvites", Some(true)),
            ("get_last_update", Some(true)),
            ("shop.find_item", Some(true)),
            ("mcp__shop__find_item", Some(true)),
            ("restart_server", Some(false)),
            ("ticket.close", Some(false)),
            ("find_and_replace", Some(false)),
            ("get_or_make_user", None),
            ("order_status", None),
            ("bash", None),
            ("", None),
        ];
        for (name, is_reading_one) in names {
            assert_eq!(is_reading(name), is_reading_one, "{name}");
        }
    }
}
