//! Tools as users leave them: with the built-in ones beside them, and with no effect declared.

use super::files::folder;
use super::mix_ups::with_tool;
use super::*;

fn names(request: &Request) -> Vec<&str> {
    request.tools.iter().map(|tool| &tool.name[..]).collect()
}

#[test]
fn the_built_in_tools_are_hidden_only_from_a_request_that_is_not_about_files() {
    let read = [(r#"read(path="pets.csv")"#, "Rex")];
    let cases = [
        ("Refund order 17.", &[][..], "app", false),
        ("Refund bo@pets.example.", &[], "app", false),
        ("Refund order 17.", &[], "files", true),
        ("Refund the order in pets.csv.", &[], "app", true),
        ("Refund order 17, and save the receipt.", &[], "app", true),
        ("Refund order 17.", &read, "app", true),
    ];
    for (prompt, calls, place, has_files) in cases {
        let request = with_tool(folder(prompt, calls), "refund", &["order"]);
        let mut model = Scripted::default().picking("Where:", place);
        let shown = adapted(&Guidance::default(), &request, &mut model).unwrap();
        assert_eq!(names(&shown), if has_files { names(&request) } else { vec!["refund"] });
        assert_eq!(shown.choices.is_empty(), !has_files, "{prompt}");
        assert_eq!(shown.harmless_tools.is_empty(), !has_files, "{prompt}");
    }
}

#[test]
fn a_tool_is_taken_for_a_look_only_if_it_is_undeclared_and_plainly_reads() {
    let cases = [
        ("list_orders", "", "changes", true, true),
        ("mcp__shop__get_order", "", "changes", true, true),
        ("list_orders", "", "looks", false, false),
        ("cancel_order", "", "looks", true, false),
        ("order_status", "", "looks", true, true),
        ("order_status", "", "changes", true, false),
        ("orders", "Gets or cancels an order.", "looks", true, false),
        ("list_item", "Put an item up for sale.", "looks", true, false),
        ("snapshot", "Take a snapshot.", "looks", true, false),
    ];
    for (name, description, effect, is_undeclared, is_look) in cases {
        let mut request = Request::new([Message::user("Hello")]);
        request.tools.push(ToolSpec::new(name, description, json!({})));
        request.undeclared_tools.extend(is_undeclared.then(|| name.to_string()));
        let mut model = Scripted::default().picking("Effect:", effect);
        let shown = adapted(&Guidance::default(), &request, &mut model).unwrap();
        assert_eq!(shown.harmless_tools == [name], is_look, "{name} {effect}");
    }
}

#[test]
fn the_model_is_not_asked_about_a_shell_or_where_looks_are_declared() {
    let shell = with_tool(Request::new([Message::user("Hello")]), "database", &["sql"]);
    let declared = with_tool(cinema("Hello", &[]), "database", &["table"]);
    for mut request in [shell, declared] {
        request.undeclared_tools.push("database".into());
        let mut model = Scripted::default().picking("Effect:", "looks");
        let shown = adapted(&Guidance::default(), &request, &mut model).unwrap();
        assert_eq!(shown.harmless_tools, request.harmless_tools);
    }
}
