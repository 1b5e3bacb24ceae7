//! Regular expressions that ignore case, and are built on first use.

pub type Pattern = std::sync::LazyLock<regex::Regex>;

macro_rules! pattern {
    ($text:literal) => {
        std::sync::LazyLock::new(|| {
            regex::Regex::new(concat!("(?is)", $text)).expect("the pattern is valid")
        })
    };
}

pub(super) use pattern;
