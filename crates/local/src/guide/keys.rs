//! The parameters that take an id, though neither their name nor their note says so.
//!
//! Most checks on ids start from such a sign. A terse tool set gives none, but it does use one name
//! for a thing throughout, as in `film_get(film)` and `film_buy(film)`.

use super::grounding::{has_word, is_composed, spelt_out, takes_id};
use super::leads::sole_required;
use super::suppliers::nouns;
use yoke_model::Request;
use yoke_transcript::ToolSpec;

/// Gives each such parameter a note that it is an id. The model reads that too.
pub fn explain(request: &mut Request) {
    let looks = request.tools.iter().filter(|tool| request.harmless_tools.contains(&tool.name));
    let keys = Vec::from_iter(looks.filter_map(key_of));
    for tool in &mut request.tools {
        for key in &keys {
            if is_bare_number(tool, key) {
                tool.input_schema["properties"][key]["description"] = "Its id".into();
            }
        }
    }
}

/// The number by which a look finds the thing that it is named for. A word may as well be its name.
fn key_of(look: &ToolSpec) -> Option<String> {
    /// A look by one of these is about a time or an amount.
    const MEASURES: &str = "year month week day hour page age count amount price size level zip";
    let name = sole_required(look)?;
    let thing = nouns(name);
    let is_key = !thing.is_empty()
        && thing.is_subset(&nouns(&look.name))
        && thing.is_disjoint(&nouns(MEASURES))
        && !is_composed(name)
        && !name.ends_with('s')
        && !has_word(&spelt_out(&look.name), "by")
        && look.input_schema["properties"][name]["type"] == "integer";
    is_key.then(|| name.clone())
}

fn is_bare_number(tool: &ToolSpec, parameter: &str) -> bool {
    let schema = &tool.input_schema["properties"][parameter];
    schema["type"] == "integer" && schema["description"].is_null() && !takes_id(tool, parameter)
}
