//! Requests that are worded as questions about a fact. The model takes some of them for orders.

use super::pattern::{Pattern, pattern};

/// Whether a request ends in a question about a fact, asks to be given one, or asks how a thing is done.
pub fn is_inquiry(request: &str) -> bool {
    static QUESTION: Pattern = pattern!(
        r"(?x) (?: (?: \A | [.!?:;] \s ) \s*
                 (?: who | what | which | when | where | why | how | is | are | was | were | does | did | has | have | can\ I\ still )
               | , \ (?: what | how\ (?:many|much) | which \ (?: one | of | \w\w+ \ (?:is|has) ) ) )
               \b (?: [^.!?] | \.\w )* \? \s* \z"
    );
    static INDIRECT: Pattern = pattern!(
        r"(?x) (?: \A | [.!?] \s ) \s* (?: (?: can | could | would ) \ you \ )? (?: please \ )?
               (?: (?: tell | remind ) \ me | (?: \w+ \ )+ (?: (?:is|are)\ asking | wants?\ to\ know ) )
               \ (?: who | what | which | when | where | why | how ) \b (?: [^.!?] | \.\w )* [.?]? \s* \z"
    );
    static HOW_TO: Pattern = pattern!(r"\bhow (to|(do|can|could|would|should) (I|we|one))\b");
    /// These are orders in the form of a question.
    static SUGGESTION: Pattern =
        pattern!(r"\b(why (don't (you|we)|not)\b|(what|how) about \w+ing \w)");
    let is_question = QUESTION.is_match(request) && !SUGGESTION.is_match(request);
    is_question || INDIRECT.is_match(request) || HOW_TO.is_match(request)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_question_about_a_fact_is_told_from_an_order() {
        let cases = [
            ("I may go. When is Alien on?", true),
            ("Settle this for us: of them all, which film is the longest?", true),
            ("Could you remind me what a seat costs?", true),
            ("remind me when Alien starts", true),
            ("Bo is asking how many seats are left.", true),
            ("Can I still cancel?", true),
            ("How do I book? I might go.", true),
            ("Why don't I have a seat?", true),
            ("What about parking?", true),
            ("Send Bo a message asking when he arrives.", false),
            ("Could you cancel b12, which I no longer need?", false),
            ("Remind me to book.", false),
            ("Why don't you book two seats?", false),
            ("Can I have two seats?", false),
            ("Bo is asking how many seats are left. Book him one.", false),
            ("Book two seats and tell me what they cost.", false),
        ];
        for (request, is_about_a_fact) in cases {
            assert_eq!(is_inquiry(request), is_about_a_fact, "{request}");
        }
    }
}
