//! Which of the user's variables a command gets: all but those that look like secrets.

use std::ffi::OsString;

/// A name is a secret's if one of its words ends in one of these.
const WORD_ENDINGS: &[&str] =
    &["KEY", "KEYS", "TOKEN", "AUTH", "PWD", "DSN", "JWT", "COOKIE", "SALT"];
/// Or is one of these.
const WORDS: &[&str] =
    &["PASS", "PW", "PAT", "PIN", "OTP", "CREDS", "PRIVATE", "BEARER", "WEBHOOK"];
/// Or if it has one of these anywhere.
const FRAGMENTS: &[&str] =
    &["SECRET", "PASSW", "PASSPHRASE", "CREDENTIAL", "AUTHORIZATION", "TOKEN_", "KEY_ID"];
/// These only look like secrets by their names.
const ORDINARY: &[&str] = &["PWD", "OLDPWD", "GIT_CONFIG_KEY_*"];
/// These lead to the user's desktop and agents, which are out of reach, so programs fare better without.
const OF_THE_SESSION: &[&str] = &[
    "YOKE_*",
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "DBUS_SESSION_BUS_ADDRESS",
    "XDG_RUNTIME_DIR",
    "SSH_AUTH_SOCK",
    "SSH_AGENT_PID",
    "GPG_TTY",
    "TMUX",
    "TMUX_PANE",
    "TMP",
    "TEMP",
];
/// A value is a secret if it has one of these, in any case.
const IN_VALUES: &[&str] = &[
    "password=",
    "passwd=",
    "pwd=",
    "secret=",
    "token=",
    "key=",
    "sig=",
    "bearer ",
    "authorization:",
    "-----begin",
];
/// How the tokens of well-known services start.
const TOKEN_STARTS: &[&str] = &[
    "sk-",
    "sk_",
    "rk_",
    "ghp_",
    "gho_",
    "ghs_",
    "ghu_",
    "github_pat_",
    "glpat-",
    "xox",
    "AKIA",
    "ASIA",
    "AIza",
    "eyJ",
    "hf_",
    "npm_",
    "pypi-",
];
/// A name with one of these words holds a hash that is public.
const HASHES: &[&str] = &["SHA", "SHA1", "SHA256", "COMMIT", "REV", "REVISION", "HASH"];

/// The user's variables, divided.
#[derive(Default)]
pub struct Environment {
    pub passed: Vec<(OsString, OsString)>,
    /// The names of those that look like secrets.
    pub withheld: Vec<String>,
}

impl Environment {
    /// `opened` are the patterns of `sandbox.env`. Outside the sandbox only provider keys are withheld.
    pub fn divide(
        variables: impl Iterator<Item = (OsString, OsString)>,
        opened: &[String],
        key_variables: &[String],
        is_confined: bool,
    ) -> Self {
        let variables: Vec<(OsString, OsString)> = variables.collect();
        let is_key = |name: &OsString| key_variables.iter().any(|key| name == key.as_str());
        let keys = variables.iter().filter(|(name, _)| is_key(name));
        let keys: Vec<String> = keys.map(|(_, value)| value.to_string_lossy().into()).collect();
        let mut environment = Self::default();
        for (name, value) in variables.iter().cloned() {
            let text = name.to_string_lossy().into_owned();
            let content = value.to_string_lossy();
            let is_opened = opened.iter().any(|pattern| matches(pattern, &text));
            let is_withheld = is_key(&name)
                || (is_confined && (is_secret(&text, &content) || holds_key(&content, &keys)));
            if !is_opened
                && is_confined
                && OF_THE_SESSION.iter().any(|pattern| matches(pattern, &text))
            {
                continue;
            }
            if is_opened || !is_withheld {
                environment.passed.push((name, value));
                continue;
            }
            // Git stops if one of its numbered settings is missing.
            if text.starts_with("GIT_CONFIG_VALUE_") {
                environment.passed.push((name, OsString::new()));
            }
            environment.withheld.push(text);
        }
        environment.withheld.sort();
        environment
    }
}

fn matches(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |prefix| name.starts_with(prefix))
}

/// A short key, such as the `ollama` that a local server takes, is found in many a harmless path.
fn holds_key(value: &str, keys: &[String]) -> bool {
    keys.iter()
        .any(|key| (key.len() >= 7 && value == key) || (key.len() >= 16 && value.contains(key)))
}

fn is_secret(name: &str, value: &str) -> bool {
    let name = name.to_uppercase();
    let is_switch = ["", "0", "1", "true", "false"].contains(&value);
    if is_switch || ORDINARY.iter().any(|pattern| matches(pattern, &name)) {
        return false;
    }
    let words: Vec<&str> = name.split(|c: char| !c.is_ascii_alphanumeric()).collect();
    let is_secret_word = |word: &&str| {
        let word = word.trim_end_matches(|c: char| c.is_ascii_digit());
        WORDS.contains(&word) || WORD_ENDINGS.iter().any(|ending| word.ends_with(ending))
    };
    let lower = value.to_lowercase();
    words.iter().any(is_secret_word)
        || FRAGMENTS.iter().any(|fragment| name.contains(fragment))
        || IN_VALUES.iter().any(|part| lower.contains(part))
        || has_login(value)
        || (value.len() >= 16 && TOKEN_STARTS.iter().any(|start| value.starts_with(start)))
        || (looks_random(value) && !words.iter().any(|word| HASHES.contains(word)))
}

/// Whether a text has `USER:PASSWORD@`, or a URL with a token in place of the user.
pub fn has_login(text: &str) -> bool {
    text.split_whitespace().filter_map(|word| word.rsplit_once('@')).any(|(before, _)| match before
        .split_once("://")
    {
        Some((_, login)) => login.contains(':') || (login.len() >= 20 && !login.contains('/')),
        None => before.contains(':') && !before.contains('/'),
    })
}

/// Whether a value is one long run of hex or base64, as no word or path is.
fn looks_random(value: &str) -> bool {
    let is_token = !value.starts_with('/')
        && value.chars().all(|c| c.is_ascii_alphanumeric() || "+/=_-.".contains(c));
    let is_random = |run: &str| {
        let digits = run.chars().filter(char::is_ascii_digit).count();
        run.len() >= 20 && digits >= 2 && digits < run.len()
    };
    is_token
        && value
            .split(['_', '-', '.'])
            .any(|run| is_random(run) && (run.len() >= 32 || !run.contains('/')))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn divide(variables: &[(&str, &str)], opened: &[String]) -> Environment {
        let variables = variables.iter().map(|(name, value)| (name.into(), value.into()));
        Environment::divide(variables, opened, &["PROVIDER".into()], true)
    }

    #[test]
    fn ordinary_variables_pass() {
        let ordinary = [
            ("DATABASE_URL", "postgres://app@localhost:5432/dev"),
            ("PORT", "3000"),
            ("JAVA_TOOL_OPTIONS", "-Xmx1g -Dfile.encoding=UTF-8"),
            ("GIT_AUTHOR_EMAIL", "a@example.com"),
            ("TOKENIZERS_PARALLELISM", "false"),
            ("MAX_TOKENS", "100"),
            ("GOPRIVATE", "example.com/*"),
            ("KEYBOARD", "de"),
            ("PATH", "/opt/homebrew/opt/node@20/bin:/opt/python@3.12/bin"),
            ("GITHUB_SHA", "0123456789abcdef0123456789abcdef01234567"),
            ("TARGET", "x86_64-unknown-linux-gnu"),
            ("REMOTE", "git@example.com:a/b.git"),
            ("PWD", "/w"),
        ];
        assert_eq!(divide(&ordinary, &[]).withheld, [""; 0]);
    }

    #[test]
    fn a_secret_is_known_by_its_name_or_its_value() {
        let secrets = [
            ("STRIPE_APIKEY", "a"),
            ("npm_config__authToken", "a"),
            ("PGPASSWORD", "a"),
            ("MYSQL_PWD", "a"),
            ("DB_PASS", "a"),
            ("API_KEY2", "a"),
            ("SENTRY_DSN", "a"),
            ("DATABASE_URL", "postgres://app:p/w@db/prod"),
            ("DATABASE", "app:pw@tcp(db)/prod"),
            ("JDBC", "jdbc:mysql://db/a?Password=pw"),
            ("MINE", "ghp_abcdefghijklmnopqrstuvwx"),
            ("MINE", "9f86d081884c7d659a2feaa0c55ad015"),
        ];
        for secret in secrets {
            assert_eq!(divide(&[secret], &[]).withheld, [secret.0], "{secret:?}");
        }
        assert_eq!(
            divide(&[("PROVIDER", "a-plain-key"), ("COPY", "a-plain-key")], &[]).withheld,
            ["COPY", "PROVIDER"]
        );
        assert_eq!(divide(&[("DB_PASS", "a")], &["DB_*".into()]).withheld, [""; 0]);
    }
}
