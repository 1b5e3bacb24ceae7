//! The user's words that limit an order: to some items, or to when something holds.

use super::grounding::{content_words, has_word, runs, spelt_out};
use super::pattern::{Pattern, pattern};

pub static CONDITION: Pattern =
    pattern!(r"\b(if|unless|provided|as long as|only when|in case|otherwise)\b");
pub static ELSE: Pattern = pattern!(r"\b(otherwise|else|instead)\b|\bif\b.*\bif\b|\bif not\b");
pub static QUANTIFIER: Pattern = pattern!(
    r"\b(all|each|(every|any)(one|body|thing)?|whoever|ones|those|whichever|except|only)\b"
);
pub static SUPERLATIVE: Pattern = pattern!(
    r"\b(old|new|lat|earli|cheap|larg|bigg|small|high|low|long|short|fast|near|clos)est\b|\b(the|my) (most|least|best|worst)\b"
);
/// A second choice that starts a sentence or follows "or", for when an attempt is turned down.
static FALLBACK: Pattern = pattern!(
    r"(?x) (?: [.;!] \s+ | \bor\b [^.;!?]* ) \b (?: failing\ that | if \s [^.,;!?]{0,40}?
        \b (?: taken | full | booked | unavailable | busy | sold\ out | refused | rejected | fails? | errors?
             | too\ (?:many|much|long|large|big|high) | (?:not|\w+n't)\ (?:available|free|possible|allowed|work) ) \b )"
);
static LOOKING: Pattern = pattern!(r"\b(check|see|look|find)\b|\?");

/// Whether a request leaves no doubt that it means several items, or a best one.
pub fn selects(request: &str) -> bool {
    QUANTIFIER.is_match(request) || SUPERLATIVE.is_match(request) || has_word(request, "both")
}

/// Whether a request has a word for "all", or the plural of a word in this description.
pub fn is_for_several(request: &str, description: &str) -> bool {
    let is_plural = |word: &String| has_word(request, &format!("{}s", word.trim_end_matches('s')));
    selects(request) || runs(description).iter().filter(|word| word.len() > 2).any(is_plural)
}

/// Whether a request orders this tool outright, and has a condition only for if that is turned
/// down. No look can settle such a condition, and the attempt does.
pub fn is_only_fallback(request: &str, tool: &str) -> bool {
    let Some(fallback) = FALLBACK.find(request) else { return false };
    let order = &request[..fallback.start()];
    !CONDITION.is_match(order)
        && !LOOKING.is_match(order)
        && !content_words(order).is_disjoint(&content_words(&spelt_out(tool)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fallback_follows_an_outright_order_for_the_tool() {
        let cases = [
            ("Book seat 4. If that's taken, take the next one.", true),
            ("Book 9 seats, or as many as I may if that is too many.", true),
            ("Book seat 4; if it isn't available, seat 5.", true),
            ("Book seat 4. Failing that, seat 5.", true),
            ("Book seat 4 if row A is full.", false),
            ("Book seat 4. If it costs over 40, don't.", false),
            ("Check seat 4. If it is taken, book seat 5.", false),
            ("Book seat 4 if it is cheap. If it is taken, seat 5.", false),
            ("Join the queue. If it is full, book a seat.", false),
        ];
        for (request, is_fallback) in cases {
            assert_eq!(is_only_fallback(request, "book_seat"), is_fallback, "{request}");
        }
    }
}
