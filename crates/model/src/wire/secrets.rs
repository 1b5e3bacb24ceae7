//! Keeping keys out of all that is shown or recorded.

use crate::cloud::Outgoing;
use crate::credentials::WITHHELD;
use serde_json::{Map, Value, json};

/// A shorter key is a placeholder, and replacing it would garble messages.
const SHORTEST_SECRET: usize = 6;
const SHORTEST_START: usize = 16;
const SECRET_WORDS: [&str; 7] = ["auth", "key", "token", "secret", "cookie", "password", "sig"];

/// Whether a header or a parameter of a query has a name that keys go under.
fn is_secret(name: &str) -> bool {
    let name = name.to_lowercase();
    name == "code" || SECRET_WORDS.iter().any(|word| name.contains(word))
}

/// Every secret of a request, the longest first. Servers quote a wrong one back.
pub fn of(request: &Outgoing, key: Option<&str>) -> Vec<String> {
    let mut secrets = Vec::from_iter(key.map(String::from));
    for (_, value) in request.headers.iter().filter(|(name, _)| is_secret(name)) {
        secrets.push(value.strip_prefix("Bearer ").unwrap_or(value).into());
    }
    if let Ok(url) = url::Url::parse(&request.url) {
        let in_query = url.query_pairs().filter(|(name, _)| is_secret(name));
        secrets.extend(in_query.map(|(_, value)| value.into()));
        secrets.extend(url.password().map(String::from));
    }
    secrets.retain(|secret: &String| secret.len() >= SHORTEST_SECRET);
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    secrets
}

pub fn withhold(text: &str, secrets: &[String]) -> String {
    secrets.iter().fold(text.into(), |text, secret| withhold_one(&text, secret))
}

/// A long token is cut off in a message that was clipped, so its start alone is replaced too.
fn withhold_one(mut text: &str, secret: &str) -> String {
    let start = &secret[..secret.floor_char_boundary(SHORTEST_START)];
    let mut shown = String::new();
    while let Some(place) = text.find(start) {
        let same = text[place..].chars().zip(secret.chars()).take_while(|(a, b)| a == b);
        let length: usize = same.map(|(c, _)| c.len_utf8()).sum();
        shown += &text[..place];
        shown += WITHHELD;
        text = &text[place + length..];
    }
    shown + text
}

/// The request as `{url, headers, body}`.
pub fn preview(request: &Outgoing) -> Value {
    let header = |(name, value): &(String, String)| {
        let scheme = if value.starts_with("Bearer ") { "Bearer " } else { "" };
        let shown = if is_secret(name) { format!("{scheme}{WITHHELD}") } else { value.clone() };
        (name.clone(), shown.into())
    };
    let mut url = yoke_net::http::without_secrets(&request.url);
    if let Some((_, query)) = request.url.split_once('?') {
        let pair = |pair: &str| match pair.split_once('=') {
            Some((name, _)) if is_secret(name) => format!("{name}={WITHHELD}"),
            _ => pair.into(),
        };
        url = format!("{url}?{}", query.split('&').map(pair).collect::<Vec<_>>().join("&"));
    }
    let headers: Map<_, _> = request.headers.iter().map(header).collect();
    let body: Value = serde_json::from_slice(&request.body).unwrap_or_default();
    json!({"url": url, "headers": headers, "body": body})
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_withheld_even_where_it_is_cut_off() {
        let token = "0123456789".repeat(90);
        let message = format!("bad {token}, and {}", yoke_text::clip(&token, 100));
        let secrets = [token, "short-one".into()];
        assert_eq!(withhold(&message, &secrets), "bad [key], and [key]…");
        assert_eq!(withhold("a short-one, a short one", &secrets), "a [key], a short one");
    }
}
