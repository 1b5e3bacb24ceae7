//! Guessing the next tokens from earlier text, so that one batch can check several.
//!
//! llama.cpp's CPU code multiplies tokens in blocks of four, and a whole block costs about as much
//! as two tokens alone. So a batch is made to end on a block, or one token past it.

use super::vocab::{Token, common_prefix};

const BLOCK: usize = 4;
/// A match of this many tokens is as good as any longer one.
const LONG_MATCH: usize = 8;

/// What joins a batch after the tokens that must be evaluated.
#[derive(Debug, PartialEq)]
pub struct Fit {
    /// How many of the guessed tokens.
    pub guessed: usize,
    /// How many tokens that only fill the last block.
    pub padding: usize,
}

pub fn fit(pending: usize, guessed: usize) -> Fit {
    // One guess cannot save as much as opening a block for it costs.
    let guessed = if pending % BLOCK == 1 && guessed < 2 { 0 } else { guessed };
    match (pending + guessed) % BLOCK {
        0 => Fit { guessed, padding: 0 },
        1 => Fit { guessed: guessed.saturating_sub(1), padding: 0 },
        over => Fit { guessed, padding: BLOCK - over },
    }
}

/// A guess in free text: what followed the longest earlier matches, as far as they all agree.
pub fn for_text(tokens: &[Token]) -> Vec<Token> {
    let (matched, sequels) = sequels(tokens);
    let length = match matched {
        0..3 => 0,
        3..LONG_MATCH => BLOCK - 1,
        _ => 2 * BLOCK - 1,
    };
    let agreed = sequels.into_iter().reduce(|a, b| &a[..common_prefix(a, b)]).unwrap_or_default();
    agreed.iter().take(length).copied().collect()
}

/// A guess within a call. Its values are mostly copied, so one matching token is reason enough.
pub fn for_value(tokens: &[Token]) -> Vec<Token> {
    let (matched, sequels) = sequels(tokens);
    let length = if matched < 3 { BLOCK - 1 } else { 2 * BLOCK - 1 };
    sequels.last().map_or_else(Vec::new, |latest| latest.iter().take(length).copied().collect())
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
    fn a_batch_never_leaves_two_or_three_tokens_outside_a_block() {
        for pending in 1..20 {
            for guessed in 0..12 {
                let fit = fit(pending, guessed);
                assert!((pending + fit.guessed + fit.padding) % BLOCK < 2, "{pending} {guessed}");
                assert!(fit.guessed <= guessed && fit.padding < BLOCK - 1);
            }
        }
        assert_eq!(fit(1, 1), Fit { guessed: 0, padding: 0 });
    }

    #[test]
    fn text_needs_a_longer_match_than_a_value() {
        assert_eq!(for_text(&[1, 2, 3, 4, 5, 6, 7, 1, 2, 3]), [4, 5, 6]);
        assert!(for_text(&[1, 2, 3, 4, 5, 6, 7, 2, 3]).is_empty());
        assert_eq!(for_value(&[1, 2, 3, 1, 5, 6, 7, 8, 1]), [5, 6, 7]);
        assert!(for_value(&[1, 2, 3]).is_empty());
    }
}
