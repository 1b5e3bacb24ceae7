//! Guessing the next tokens from earlier text, so that one batch can check several.
//!
//! With llama.cpp's kernels for a CPU, a token in a batch costs about half of one that is alone, so a
//! guess pays only if it is more often right than wrong. With our own, batches are cheap, and a weaker
//! match is worth a try.

use super::vocab::{Token, common_prefix};

/// With the token before it, a guess fills llama.cpp's blocks of four.
const SHORT_GUESS: usize = 3;
const LONG_GUESS: usize = 7;
/// A match of this many tokens is as good as any longer one.
const LONG_MATCH: usize = 8;

/// A guess in free text.
pub fn for_text(tokens: &[Token], is_cheap: bool) -> Vec<Token> {
    guess(tokens, if is_cheap { 2 } else { 3 })
}

/// A guess within a call. Its values are mostly copied, so a shorter match is reason enough.
pub fn for_value(tokens: &[Token], is_cheap: bool) -> Vec<Token> {
    guess(tokens, if is_cheap { 1 } else { 2 })
}

/// What followed the longest earlier matches, as far as they all agree.
fn guess(tokens: &[Token], least_match: usize) -> Vec<Token> {
    let (matched, sequels) = sequels(tokens);
    let length = match matched {
        LONG_MATCH => LONG_GUESS,
        _ if matched >= least_match => SHORT_GUESS,
        _ => 0,
    };
    let agreed = sequels.into_iter().reduce(|a, b| &a[..common_prefix(a, b)]).unwrap_or_default();
    agreed.iter().take(length).copied().collect()
}

/// The length of the longest earlier match of the last tokens, and what followed each such match.
fn sequels(tokens: &[Token]) -> (usize, Vec<&[Token]>) {
    let matched = |end: usize| {
        let pairs = tokens[..end].iter().rev().zip(tokens.iter().rev());
        pairs.take(LONG_MATCH).take_while(|(a, b)| a == b).count()
    };
    let longest = (1..tokens.len()).map(matched).max().unwrap_or(0);
    let ends = (1..tokens.len()).filter(|&end| longest > 0 && matched(end) == longest);
    (longest, ends.map(|end| &tokens[end..]).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_needs_a_longer_match_than_a_value() {
        assert_eq!(for_text(&[1, 2, 3, 4, 5, 6, 7, 1, 2, 3], false), [4, 5, 6]);
        assert!(for_text(&[1, 2, 3, 4, 5, 6, 7, 2, 3], false).is_empty());
        assert_eq!(for_value(&[1, 2, 3, 4, 5, 6, 7, 2, 3], false), [4, 5, 6]);
        assert!(for_value(&[1, 2, 3, 4, 1], false).is_empty());
    }

    #[test]
    fn a_cheap_batch_is_worth_a_shorter_match() {
        assert_eq!(for_text(&[1, 2, 3, 4, 5, 6, 7, 2, 3], true), [4, 5, 6]);
        assert_eq!(for_value(&[1, 2, 3, 4, 1], true), [2, 3, 4]);
    }

    #[test]
    fn a_guess_ends_where_earlier_matches_part() {
        assert_eq!(for_value(&[1, 2, 3, 4, 8, 1, 2, 3, 5, 9, 1, 2], false), [3]);
    }
}
