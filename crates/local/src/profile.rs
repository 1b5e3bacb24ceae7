//! What differs between model families, as data. `profiles.toml` explains each key.

use crate::guidance::Guidance;
use crate::probe::Abilities;
use serde::Deserialize;
use serde_json::Value;
use yoke_model::LocalOptions;
use yoke_text::spaced_json;
use yoke_transcript::{Error, Result};

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    pub name: String,
    template_has: Vec<String>,
    pub calls: Option<CallSyntax>,
    pub tools_prompt: Option<String>,
    pub tools_note: Option<String>,
    pub result: Option<String>,
    pub thinking: Option<(String, String)>,
    #[serde(default)]
    pub alternates: bool,
    #[serde(default)]
    pub system_in_user: bool,
    /// The temperature and top-p that its makers advise.
    pub sampling: Option<(f64, f64)>,
    guidance: Option<serde_json::Map<String, Value>>,
    pub bare_system: Option<String>,
}

/// How a family writes calls: `open`, each call with `between` in between, then `close`.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CallSyntax {
    /// The start of `open` and a call that shows that the model has chosen to call.
    pub trigger: String,
    pub open: String,
    /// With `{name}` and `{arguments}`.
    pub call: String,
    /// Absent if there is one call a turn.
    pub between: Option<String>,
    pub close: String,
}

impl CallSyntax {
    /// The text before the name, between it and the arguments, and after them.
    pub fn pieces(&self) -> [&str; 3] {
        let (before, rest) = self.call.split_once("{name}").unwrap_or_default();
        let (middle, after) = rest.split_once("{arguments}").unwrap_or_default();
        [before, middle, after]
    }

    pub fn one(&self, name: &str, arguments: &Value) -> String {
        let [before, middle, after] = self.pieces();
        format!("{before}{name}{middle}{}{after}", spaced_json(arguments))
    }

    pub fn all(&self, calls: &[String]) -> String {
        format!(
            "{}{}{}",
            self.open,
            calls.join(self.between.as_deref().unwrap_or("\n")),
            self.close
        )
    }
}

impl Profile {
    /// The profile for a template. One that describes calls which the template writes in another
    /// way only looked right, so the template is left to say how.
    pub fn for_template(
        template: &str,
        abilities: &Abilities,
        named: Option<&str>,
    ) -> Result<Self> {
        let profile = Self::choose(template, named)?;
        let is_self_described = abilities.lists_tools && abilities.writes_calls();
        if named.is_some() {
            return Ok(profile);
        }
        if is_self_described {
            let is_right = profile.tools_prompt.is_none()
                && profile.calls.as_ref().is_some_and(|syntax| abilities.writes_as(syntax));
            let calls = profile.calls.filter(|_| is_right);
            return Ok(Self { calls, tools_prompt: None, result: None, ..profile });
        }
        let fills_the_gaps =
            profile.calls.is_some() && (profile.tools_prompt.is_some() || abilities.lists_tools);
        if fills_the_gaps {
            return Ok(profile);
        }
        // Guidance has its own form of calls, and needs nothing of the template.
        let Self { guidance, bare_system, .. } = profile;
        Ok(Self { guidance, bare_system, ..Self::choose(template, Some("generic"))? })
    }

    /// The profile that the user named, else the first whose marks are all in the template.
    pub fn choose(template: &str, named: Option<&str>) -> Result<Self> {
        #[derive(Deserialize)]
        struct File {
            profile: Vec<Profile>,
        }
        let profiles = toml::from_str::<File>(include_str!("profiles.toml"))
            .expect("the built-in profiles are valid")
            .profile;
        let names: Vec<&str> = profiles.iter().map(|profile| profile.name.as_str()).collect();
        let found = profiles.iter().find(|profile| match named {
            Some(name) => profile.name == name,
            None => profile.template_has.iter().all(|mark| template.contains(mark)),
        });
        found.cloned().ok_or_else(|| {
            Error::usage("`local.profile` names no profile")
                .hint(format!("use one of: {}", names.join(", ")))
        })
    }

    /// The guidance for this model; nothing if it needs none, or it is off.
    pub fn guidance(&self, options: &LocalOptions) -> Result<Option<Guidance>> {
        let guidance =
            Guidance::from_setting(self.guidance.clone().unwrap_or_default(), &options.guidance)?;
        Ok(guidance.filter(|guidance| {
            options.constrain && (self.guidance.is_some() || guidance.any_model)
        }))
    }
}

/// Fills each `{key}` of a template in one pass, so that a value is never read as a template.
pub fn fill(template: &str, values: &[(&str, &str)]) -> String {
    let mut pieces = template.split('{');
    let mut text = String::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let field = piece.split_once('}').and_then(|(key, rest)| {
            Some((values.iter().find(|(known, _)| *known == key)?.1, rest))
        });
        let (value, rest) = field.unwrap_or(("{", piece));
        text.extend([value, rest]);
    }
    text
}
