//! The facts that can be known about a model.

use crate::preset::Driver;
use crate::price::Price;
use serde::{Deserialize, Serialize};

/// What a model is and takes. What is not set is not known, and a request then goes as it is.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ModelFacts {
    /// The device whose facts it has, for a deployment that is not named after its model.
    pub like: Option<String>,
    /// The most tokens in a prompt.
    pub window: Option<u64>,
    /// The most tokens in a reply.
    pub max_output: Option<u64>,
    /// What its tokens cost.
    pub price: Option<Price>,
    /// Whether it reads pictures.
    pub pictures: Option<bool>,
    /// The API that it works best with, where its host has several.
    pub api: Option<Driver>,
    /// How it is told how hard to think.
    pub thinking: Option<Thinking>,
    /// The efforts that it takes. There are none if it does not think.
    pub efforts: Option<Vec<String>>,
    /// Whether it thinks if no effort is given.
    pub thinks_by_default: Option<bool>,
    /// Claude's word for no thinking, if it is not `disabled`.
    pub thinking_off: Option<String>,
    /// The parameters that it refuses.
    pub refuses: Option<Vec<Parameter>>,
    /// The parameters that it takes only with thinking off.
    pub refuses_while_thinking: Option<Vec<Parameter>>,
    /// It takes `temperature` or `top_p`, but not both.
    pub one_sampling_setting: Option<bool>,
    /// Whether it can be held to an answer's schema.
    pub answer_schema: Option<bool>,
    /// Whether it takes markers for the cache, as Claude does from 3.7 on.
    pub caches: Option<bool>,
    /// It never caches the `instructions` of the Responses API, so the system text leads the input.
    pub system_in_input: Option<bool>,
    /// The field in which it wants its reasoning back, in place of its preset's.
    pub echo_reasoning: Option<String>,
}

/// How a model is told how hard to think.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Thinking {
    /// By a word, such as `high`.
    Effort,
    /// By a word, beside Claude's `adaptive` thinking.
    Adaptive,
    /// By a number of tokens.
    Budget,
    /// It is only on or off.
    Switch,
}

/// A setting of a request that some models refuse.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Parameter {
    /// `temperature`
    Temperature,
    /// `top_p`
    TopP,
    /// `seed`
    Seed,
    /// `stop`
    Stop,
}

impl ModelFacts {
    /// These facts, with those of `other` where these are silent.
    pub(crate) fn or(self, other: Self) -> Self {
        Self {
            like: self.like.or(other.like),
            window: self.window.or(other.window),
            max_output: self.max_output.or(other.max_output),
            price: self.price.or(other.price),
            pictures: self.pictures.or(other.pictures),
            api: self.api.or(other.api),
            thinking: self.thinking.or(other.thinking),
            efforts: self.efforts.or(other.efforts),
            thinks_by_default: self.thinks_by_default.or(other.thinks_by_default),
            thinking_off: self.thinking_off.or(other.thinking_off),
            refuses: self.refuses.or(other.refuses),
            refuses_while_thinking: self.refuses_while_thinking.or(other.refuses_while_thinking),
            one_sampling_setting: self.one_sampling_setting.or(other.one_sampling_setting),
            answer_schema: self.answer_schema.or(other.answer_schema),
            caches: self.caches.or(other.caches),
            system_in_input: self.system_in_input.or(other.system_in_input),
            echo_reasoning: self.echo_reasoning.or(other.echo_reasoning),
        }
    }

    /// Whether it is known not to think.
    pub(crate) fn never_thinks(&self) -> bool {
        self.efforts.as_ref().is_some_and(Vec::is_empty)
    }
}
