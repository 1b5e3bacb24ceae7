//! The policy: rules, prices and limits. Nothing here has an effect.

pub mod allowance;
pub mod expression;
pub mod judge;
pub mod prices;
pub mod rules;
