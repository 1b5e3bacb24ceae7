//! The user's words that limit an order: to some items, to an amount, or to when something holds.

use super::grounding::{content_words, has_word, spelt_numbers, spelt_out};
use super::notation::Action;
use super::pattern::{Pattern, pattern};
use super::records::as_text;
use std::borrow::Cow;

/// "Should it be late, cancel it" has one too, and "Should I cancel it?" has none.
static CONDITION: Pattern = pattern!(
    r"(?x) \b (?: if | unless | provided | providing\ (?:that|it|there|they) | assuming | (?:as|so)\ long\ as | only\ when | in\ case
                | on\ condition | otherwise ) \b
         | (?: \A | [.!?;]\s ) should \ (?: its? | the | that | this | there | s?he | they | his | her | their | any\w* ) \b
           (?: [^.!?] | \.\w )+ , (?: [^.!?] | \.\w )+ (?: [.!] \s | [.!]? \z )"
);
pub static QUANTIFIER: Pattern = pattern!(
    r"\b(all|each|(every|any)(one|body|thing)?|whoever|ones|those|whichever|except|only)\b"
);
pub static SUPERLATIVE: Pattern = pattern!(
    r"\b(old|new|lat|earli|cheap|larg|bigg|small|high|low|long|short|fast|near|clos)est\b|\b(the|my) (most|least|best|worst)\b"
);
/// A condition may do without an "if", as in "ten or more, and it is free".
pub static THRESHOLD: Pattern = pattern!(
    r"\b(or (more|less|fewer|over|under|above|below)|at (least|most)|(more|less|fewer) than)\b|\b(over|under|above|below) \D?\d"
);
pub static TODAY: Pattern = pattern!(r"\b(today|tonight|this (morning|afternoon|evening))\b");
/// A second choice for when an attempt is turned down: in a sentence of its own, after "or", or as
/// what "is fine" then.
static FALLBACK: Pattern = pattern!(
    r"(?x) (?: [.;!?] \s+ | \bor\b (?:[^.;!?]|\.\w)* | \b (?<accepted> fine | ok | okay | will\ do ) \ )
         \b (?: failing\ that | if \s (?:[^.,;!?]|\.\w){0,40}?
             \b (?: taken | gone | full | booked | unavailable | busy | sold\ out | out\ of\ stock | refused | rejected
                  | fails? | errors? | can't | won't | too\ (?:many|much|long|large|big|high)
                  | (?:not|\w+n't)\ (?:available|free|possible|on\ offer|an\ option|supported|allow(?:ed)?|offer(?:ed)?|accept|work|have\ (?:it|that)) ) )
         \b
         | [.;!,] \s (?:[^.;!?]|\.\w)* \b if\ (?: necessary | needed | need\ be | \w+\ (?:has|have)\ to | \w+\ must ) \b"
);
static POLITE: Pattern = pattern!(r"\b(can|could|would|will) you\b");
static ACCEPTED: Pattern = pattern!(r"\A[^.!?]*\b((is|are|'s) (fine|ok|okay)|will do)\b");
static LOOKING: Pattern = pattern!(r"\b(check|see|look|find)\b|\?");

/// Whether a text has a word that makes an order depend on something.
pub fn is_conditional(text: &str) -> bool {
    CONDITION.is_match(&without_false_conditions(text))
}

/// The text without an "if" that is mere courtesy or is in a text to be sent, and without the
/// "provided" of "the details provided". No look could settle those, so the order would never be met.
fn without_false_conditions(text: &str) -> Cow<'_, str> {
    static FALSE_CONDITION: Pattern = pattern!(
        r#"(?x) \b (?: appreciated? | grateful | love | wonder(?:ed|ing)? | mean\ a\ lot
                     | (?:'d|’d|would)\ (?:\w+\ )?be\ (?:\w+\ )?(?:great|good|nice|lovely|fantastic|wonderful|awesome|helpful) )
                (?:\ it)? \ if\ (?: you | someone ) \b
          | \b if\ (?: you (?:'d)? \ (?: can | could | would | please | like | need | (?:don't|wouldn't)\ mind
                                        | (?:have|get)\ (?:a\ (?:chance|minute|moment|sec\w*) | time) )
                     | (?: at\ all\ | it's\ | that's\ )? possible | (?: it | that )\ helps )
                \s* (?: [,.;:!?)] | \z )
          | \b (?: the | as ) \ provided \b | \b provided (?: [.;!?)] | \z | \ (?: above | below | earlier ) \b )
          | \b (?: post | reply | saying | titled | (?: a | with | with\ the ) \ (?: comment | message | note | subject | text | title ) ) [:,]? \ +
                (?: " [^"]* " | “ [^”]* ” | ' .*? ' \B )"#
    );
    /// With one of these, something does depend on it.
    static CONSEQUENCE: Pattern = pattern!(r"\b(else|failing that|in that case|only then)\b");
    if CONSEQUENCE.is_match(text) { text.into() } else { FALSE_CONDITION.replace_all(text, " ") }
}

/// Whether a request leaves no doubt that it means several items, or a best one.
pub fn selects(request: &str) -> bool {
    QUANTIFIER.is_match(request) || SUPERLATIVE.is_match(request) || has_word(request, "both")
}

/// Whether a request has one order for when its condition holds, and another for when it does not.
pub fn has_branches(request: &str) -> bool {
    static ELSE: Pattern = pattern!(r"\b(otherwise|else|instead)\b|\bif\b.*\bif\b|\bif not\b");
    /// Here "if" means "whether".
    static REPORTED: Pattern = pattern!(r"\b(ask(s|ed|ing)|wonder(s|ed|ing)?|to know) if\b");
    /// A branch that orders no change, as "otherwise just tell me why" does.
    static IDLE: Pattern = pattern!(
        r"(?x) \b (?: otherwise | else | if\ not ) ,? \ (?: just\ | please\ )?
             (?: tell\ me | let\ me\ know | leave\ (?:it|them|things) (?:\ alone|\ be|\ as|[.!]?\z) | do\ nothing | don't | never\ mind )"
    );
    static FURTHER_ORDER: Pattern = pattern!(r"\b(and|but|then)\b|[,;:]|[.!?]\s+\w");
    let request = without_false_conditions(request);
    let request = REPORTED.replace_all(&request, "$1 whether");
    match IDLE.find(&request) {
        Some(idle) if !FURTHER_ORDER.is_match(&request[idle.end()..]) => {
            ELSE.is_match(&request.replace(idle.as_str(), ""))
        }
        _ => ELSE.is_match(&request),
    }
}

/// Whether the user leaves the choice among several items open, as in "any seat will do".
pub fn accepts_any(request: &str) -> bool {
    static ANY: Pattern = pattern!(
        r"(?x) \b (?: any\w* | either | whichever ) \b [^.!?]* \b (?: will\ do | is\ (?:fine|ok|okay|good) | works )\b
          | (?: n't | \bnot ) \ (?: mind | care | matter ) \ which \b"
    );
    ANY.is_match(request)
}

/// Whether each item is to get a value of its own, as in "send each invoice to its customer".
pub fn gives_each_its_own(request: &str) -> bool {
    static OWN: Pattern = pattern!(
        r"\b(to|for|in|into|with) (its|their)\b|\b(own|respective|matching|starting with)\b"
    );
    OWN.is_match(request)
}

/// Whether the user calls their choice a preference, and accepts any other.
pub fn only_prefers(request: &str) -> bool {
    static PREFERENCE: Pattern = pattern!(r"\b(prefer|ideally|if possible|first choice)");
    PREFERENCE.is_match(request) && accepts_any(request)
}

/// The text without a negation such as "I can't find" or "isn't working", which rules no item out.
pub fn without_inability(text: &str) -> Cow<'_, str> {
    static INABILITY: Pattern = pattern!(
        r"\b(I|we) (can't|cannot|couldn't) (find|make|attend|come|go)\b|\b(is|does|are|do)(n't| not) work(ing)?\b"
    );
    INABILITY.replace_all(text, "")
}

/// Whether the user's figure may be the level to end at, where this tool takes the difference.
pub fn sets_level(request: &str, tool: &str) -> bool {
    static LEVEL: Pattern = pattern!(r"\b(up|down|back) to \D?\d");
    static ADDING: Pattern = pattern!(r"\b(add|deposit|fill|order|pay|restock|top|transfer)");
    LEVEL.is_match(request) && !is_conditional(request) && ADDING.is_match(&spelt_out(tool))
}

/// Whether the user's figure is a difference, where this tool takes the level to end at.
pub fn gives_difference(request: &str, tool: &str) -> bool {
    static DIFFERENCE: Pattern =
        pattern!(r"\bby \D?\d|\d%?( \w+){0,3} (more|less|extra|higher|lower)\b");
    static SETTING: Pattern = pattern!(r"\b(set|update)\b");
    DIFFERENCE.is_match(request) && !is_conditional(request) && SETTING.is_match(&spelt_out(tool))
}

/// Whether a request may mean a day in another year than the one that it names.
pub fn shifts_year(request: &str) -> bool {
    static YEARS: Pattern = pattern!(r"\b(year|annual|anniversar|month|birthday)");
    YEARS.is_match(request)
}

/// Whether a text has any word from which a day could follow.
pub fn speaks_of_a_day(text: &str) -> bool {
    static DAY: Pattern = pattern!(
        r"(?x) day | \d(st|nd|rd|th)\b | \d[-/.]\d
          | \b(now|tonight|tomorrow|morning|afternoon|evening|night|week|month|year|soon|asap|just)
          | \b(jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|ember|ober)?\b"
    );
    DAY.is_match(text)
}

/// The same for a time of day.
pub fn speaks_of_a_time(text: &str) -> bool {
    static TIME: Pattern = pattern!(
        r"(?x) \d | \b( noon | midnight | o'clock | half | quarter | hour | minute | earl | late | before | after
                      | breakfast | lunch | dinner | whenever | any\ ?time | free | available )"
    );
    TIME.is_match(text) || speaks_of_a_day(text) || !spelt_numbers(text).is_empty()
}

/// Whether a request orders this tool outright, and has a condition only for if that is turned
/// down. No look can settle such a condition, and the attempt does.
pub fn is_only_fallback(request: &str, tool: &str) -> bool {
    let Some(found) = FALLBACK.captures(request) else { return false };
    let fallback = found.get_match();
    let order = &request[..fallback.start()];
    let is_question = fallback.as_str().starts_with('?') && !POLITE.is_match(order);
    let rest = &request[fallback.end()..];
    let verb = order.split_whitespace().next().unwrap_or_default().to_lowercase();
    let name = content_words(&spelt_out(tool));
    let repeats_verb = rest.contains(&format!(", {verb} "))
        && has_word(rest, "instead")
        && name.is_disjoint(&content_words(rest));
    // Otherwise the tool may itself be the second choice.
    let is_another_value =
        found.name("accepted").is_some() || ACCEPTED.is_match(rest) || repeats_verb;
    !is_conditional(order)
        && !is_conditional(rest)
        && !LOOKING.is_match(order)
        && !is_question
        && (is_another_value || !content_words(order).is_disjoint(&name))
}

/// Where a claim states or denies the condition of "if …, otherwise …", whether this call is the one
/// for when the claim holds.
pub fn is_for_claim(request: &str, claim: &str, call: &Action) -> Option<bool> {
    static BRANCHES: Pattern = pattern!(r"\bif (.+?)\b(?:otherwise|else|if not)\b(.+)");
    static CONDITION_END: Pattern = pattern!(r", |\bthen\b");
    static DENIAL: Pattern = pattern!(r"\b(not?|never)\b|n't");
    let (_, [first, second]) = BRANCHES.captures(request)?.extract();
    let denial = DENIAL.find(claim);
    let claimed = content_words(&claim[denial.map_or(0, |denial| denial.end())..]);
    let (condition, order) = first.split_at(CONDITION_END.find(first)?.start());
    if DENIAL.is_match(first)
        || DENIAL.is_match(second)
        || claimed.is_empty()
        || !claimed.is_subset(&content_words(condition))
    {
        return None;
    }
    let values = Vec::from_iter(call.arguments.values().map(as_text)).join(" ");
    let words = content_words(&format!("{} {values}", spelt_out(&call.name)));
    let [in_first, in_second] = [order, second].map(|part| (&content_words(part) & &words).len());
    (in_first != in_second).then_some((in_second > in_first) == denial.is_some())
}

/// Whether a request speaks vaguely of the amount for this tool, so that no figure in a result is it.
pub fn leaves_amount_open(request: &str, tool: &str) -> bool {
    static VAGUE: Pattern = pattern!(
        r"\b(some (money|cash|more|of)|a (bit|little|few)|part of|partial|partly|not all)\b"
    );
    static WHOLE: Pattern = pattern!(r"\b(in full|whole|entire)\b");
    let name = spelt_out(tool);
    let orders_some = name.split(' ').any(|verb| has_word(request, &format!("{verb} some")));
    (orders_some || VAGUE.is_match(request)) && !WHOLE.is_match(request)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn courtesy_and_a_text_to_send_are_no_condition() {
        let cases = [
            ("I'd really appreciate it if you could book f7.", false),
            ("It would be so great if you booked f7.", false),
            ("Book f7, if you don't mind.", false),
            ("If possible, book f7. My card is c2, if that helps", false),
            ("Book f7 with the details provided.", false),
            ("Book f7 with the provided card.", false),
            ("Send Bo a message saying 'Call me if you're late'.", false),
            (r#"Post "Closed unless it's sunny" today."#, false),
            ("I'd appreciate it if you booked f7 if it is short.", true),
            ("Should it cost 20, or 12.50?", false),
            ("Fix the seats of b1. Should be 5, not 3.", false),
            ("Thank Bo for providing the seats.", false),
            ("It may be long. Should it be over 2.5 hours, cancel it.", true),
            ("If you can find a seat under 9, book it.", true),
            ("Book f7, provided, of course, that it is short.", true),
            ("Cancel the seat I have provided the refund is free.", true),
            ("Book f7 if possible, or else f8.", true),
            (r#"Follow my note: "book f7 if it is short"."#, true),
            ("Text 'Hi' to Bo if he hasn't paid, and say 'Bye'.", true),
            ("It would be good if f7 were short. Only then book it.", true),
            (r#"The rules say "refund if late". Apply them."#, true),
        ];
        for (request, is_real) in cases {
            assert_eq!(is_conditional(request), is_real, "{request}");
        }
        assert!(!has_branches("I'd love it if you could book f7 if it is short."));
    }

    #[test]
    fn items_share_a_value_unless_each_is_to_get_its_own() {
        let cases = [
            ("Send each bill to its customer, Acme first.", true),
            ("Put all films in their own halls.", true),
            ("Send each bill to Acme.", false),
            ("Bo and Ana have left. Give all of their shows to Li.", false),
        ];
        for (request, is_own) in cases {
            assert_eq!(gives_each_its_own(request), is_own, "{request}");
        }
    }

    #[test]
    fn only_a_vague_word_about_the_amount_leaves_it_open() {
        let cases = [
            ("Pay some to Bo.", true),
            ("Pay a bit of the bill.", true),
            ("Bo has left some cash. Note it.", true),
            ("I have some bills. Pay them.", false),
            ("I am a bit late. Pay the whole bill.", false),
        ];
        for (request, is_open) in cases {
            assert_eq!(leaves_amount_open(request, "pay_bill"), is_open, "{request}");
        }
    }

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
            ("Book seat 4. If it is taken, seat 5, but only if it is cheap.", false),
            ("Book seat 4, or the next one if they don't have that.", true),
            ("Book 20 seats. A few more is fine if it has to be.", true),
            ("Book a seat if necessary.", false),
            ("Book row 8.1, or row 8.2 if 8.1 is taken.", true),
            ("Bo wants row 4. Row 5 is fine if that is taken.", true),
            ("Bo wants row 4. That is fine if it costs under 40.", false),
            ("Can you put me in 4A? If that's taken, any window is fine.", true),
            ("Is seat 4 free? If it is taken, book seat 5.", false),
            ("Get 4 from row A. If it can't take them, get them from row B instead.", true),
            ("Get me a refund. If they can't, get me a seat instead.", false),
            ("Join the queue. If it is full, book a seat.", false),
        ];
        for (request, is_fallback) in cases {
            assert_eq!(is_only_fallback(request, "book_seat"), is_fallback, "{request}");
        }
    }
}
