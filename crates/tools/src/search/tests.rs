use super::words::split;
use super::*;
use serde_json::json;
use std::sync::Mutex;
use yoke_transcript::Error;

/// The tools of a made-up code host.
fn tools() -> Vec<ToolSpec> {
    let described = [
        ("list_pull_requests", "List the open or closed pull requests of a repository."),
        ("merge_pull_request", "Merge a pull request."),
        ("create_pull_request_review", "Create a review of a pull request."),
        ("create_pull_request", "Create a pull request in a repository."),
        ("delete_file", "Delete a file from a repository."),
        ("create_file", "Create a file in a repository."),
        ("get_file_contents", "Get the contents of a file in a repository."),
        ("create_issue", "Create an issue."),
        ("search_issues", "Search for issues."),
        ("create_branch", "Create a branch."),
        ("delete_branch", "Delete a branch."),
    ];
    let tool = |(name, text)| ToolSpec::new(format!("mcp__hub__{name}"), text, json!({}));
    described.map(tool).into()
}

fn first<'a>(tools: &'a [ToolSpec], found: &[usize]) -> &'a str {
    tools[found[0]].name.trim_start_matches("mcp__hub__")
}

/// A model that knows one meaning, and records how many texts each call had.
#[derive(Default)]
struct BranchModel(Mutex<Vec<usize>>);

impl Embed for BranchModel {
    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        self.0.lock().unwrap().push(texts.len());
        let vector = |text: &&str| {
            let is_branch = text.contains("branch") || text.contains("twig");
            if is_branch { vec![1.0, 0.0] } else { vec![0.0, 1.0] }
        };
        Ok(texts.iter().map(vector).collect())
    }
}

/// A model that answers by the number of texts alone.
struct Broken(fn(usize) -> Result<Vec<Vec<f32>>>);

impl Embed for Broken {
    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        self.0(texts.len())
    }
}

#[test]
fn names_are_split_in_every_style() {
    assert_eq!(split("list_pull-requests.v2"), ["list", "pull", "requests", "v2"]);
    assert_eq!(split("getHTTPStatus"), ["get", "http", "status", "gethttpstatus"]);
    assert_eq!(split("PRs"), ["prs"]);
}

#[test]
fn names_descriptions_and_parameters_are_all_searched() {
    let tools = [
        ToolSpec::new("mcp__hub__listPullRequests", "", json!({})),
        ToolSpec::new("b", "Converts temperatures", json!({})),
        ToolSpec::new("c", "", json!({"properties": {"zip_code": {"description": "Postal area"}}})),
    ];
    let index = Index::new(&tools);
    let found = ["pull request", "temperature", "zip", "postal", "c", "the"]
        .map(|query| index.search(query, 5));
    assert_eq!(found, [vec![0], vec![1], vec![2], vec![2], vec![2], vec![]]);
    assert!(Index::new([]).search("x", 5).is_empty());
}

#[test]
fn everyday_requests_find_their_tools() {
    let tools = tools();
    let index = Index::new(&tools);
    for (request, wanted) in [
        ("Open a pull request", "create_pull_request"),
        ("read a file from a repo", "get_file_contents"),
        ("list open PRs", "list_pull_requests"),
        ("merge the PR", "merge_pull_request"),
        ("file a bug", "create_issue"),
        ("look up a ticket", "search_issues"),
        ("get rid of a branch", "delete_branch"),
    ] {
        assert_eq!(first(&tools, &index.search(request, 5)), wanted, "{request}");
    }
}

#[test]
fn a_word_of_the_query_beats_its_synonym() {
    let tools = ["delete_row", "remove_row"].map(|name| ToolSpec::new(name, "", json!({})));
    let index = Index::new(&tools);
    assert_eq!(index.search("delete", 5), [0, 1]);
    assert_eq!(index.search("remove", 5), [1, 0]);
}

#[test]
fn meaning_and_words_both_count_and_tools_are_embedded_once() {
    let tools = tools();
    let index = Index::new(&tools);
    let model = BranchModel::default();
    assert!(index.search("twig", 5).is_empty());
    for (request, wanted) in [
        ("twig", "create_branch"),
        ("delete a twig", "delete_branch"),
        ("mcp__hub__delete_file", "delete_file"),
    ] {
        let found = index.search_with(request, 5, &model).unwrap();
        assert_eq!(first(&tools, &found), wanted, "{request}");
    }
    assert!(index.search_with(" ", 5, &model).unwrap().is_empty());
    assert!(Index::new([]).search_with("twig", 5, &model).unwrap().is_empty());
    assert_eq!(*model.0.lock().unwrap(), [2 * tools.len(), 1, 3, 3]);
}

/// A model that tells only whether a text has this word.
struct Knows(&'static str);

impl Embed for Knows {
    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let vector =
            |text: &&str| if text.contains(self.0) { vec![1.0, 0.0] } else { vec![0.0, 1.0] };
        Ok(texts.iter().map(vector).collect())
    }
}

#[test]
fn a_synonym_brings_a_query_nearer_but_counts_less_than_its_own_word() {
    let tool = ToolSpec::new("delete", "", json!({}));
    let meanings = Meanings::new(&[&tool]);
    let [own, synonym, other] = ["delete", "get rid of", "zebra"]
        .map(|query| meanings.similarities(query, &Knows("delete")).unwrap()[0]);
    assert!(own > synonym && synonym > other, "{own} {synonym} {other}");
}

#[test]
fn later_sentences_and_parameters_both_have_meaning() {
    let tools = [
        ToolSpec::new("a", "Feeds animals.", json!({})),
        ToolSpec::new("b", "Feeds animals. One is a zebra.", json!({})),
        ToolSpec::new("c", "Feeds animals.", json!({"properties": {"kind": {"enum": ["zebra"]}}})),
    ];
    let found = Meanings::new(&tools.each_ref()).similarities("zebra", &Knows("zebra"));
    assert_eq!(found.unwrap(), [0.0, 1.0, 1.0]);
}

#[test]
fn a_broken_model_is_an_error() {
    for (model, wanted) in [
        (Broken(|_| Err(Error::failed("no network"))), "no network"),
        (Broken(|_| Ok(Vec::new())), "usable vector"),
        (Broken(|count| Ok(vec![vec![f32::NAN]; count])), "usable vector"),
        (Broken(|count| Ok(vec![vec![1.0; count]; count])), "different sizes"),
    ] {
        let error = Index::new(&tools()).search_with("twig", 5, &model).unwrap_err();
        assert!(error.message().contains(wanted), "{error}");
    }
}
