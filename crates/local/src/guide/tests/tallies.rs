//! Counts, totals and bounds over a list.

use super::*;

const FILMS: &str = r#"[
    {"id": "f6", "title": "Jaws", "kind": "horror", "minutes": 124},
    {"id": "f7", "title": "Alien", "kind": "horror", "minutes": 117},
    {"id": "f8", "title": "Heat", "kind": "crime", "minutes": 170},
    {"id": "f9", "title": "Up", "kind": "family", "minutes": 96}
]"#;

fn line(prompt: &str, fitting: &[&'static str]) -> String {
    let request = cinema(prompt, &[("films()", FILMS)]);
    let situation = Situation::of(&request);
    let steps = scratchpad::draft(&Guidance::default(), &situation);
    let mut model =
        Scripted { fitting: fitting.into(), ..Scripted::default() }.saying("each", " film");
    tally::line(&situation, &mut model, &steps).unwrap()
}

#[test]
fn the_records_within_a_bound_are_found_in_code() {
    let cases = [
        ("Which run over 120 minutes?", "over 120, 2 of 4: f6 Jaws (124); f8 Heat (170)."),
        ("Which run at most 117?", "at most 117, 2 of 4: f7 Alien (117); f9 Up (96)."),
    ];
    for (prompt, found) in cases {
        assert_eq!(line(prompt, &[]), format!("Counted: each with minutes {found}\n"));
    }
}

#[test]
fn a_total_takes_the_records_that_fit_and_have_the_users_values() {
    let cases = [
        ("How long are the scary films in total?", "horror", "2 of 4", "241"),
        ("How long are the horror films in total?", "f", "2 of 4", "241"),
        ("How long in total are those that are not horror films?", "f", "4 of 4", "507"),
    ];
    for (prompt, fitting, count, total) in cases {
        let line = line(prompt, &[fitting]);
        assert!(
            line.contains(count) && line.ends_with(&format!("adds up to {total}.\n")),
            "{line}"
        );
    }
}

#[test]
fn nothing_is_added_up_in_doubt_or_in_another_unit() {
    let cases = [
        ("How long are the scary films in total?", &[][..]),
        ("Which run over 2 hours?", &["f"]),
        ("How many minutes is Alien?", &["f"]),
        ("Buy seats if one runs over 120.", &["f"]),
    ];
    for (prompt, fitting) in cases {
        assert_eq!(line(prompt, fitting), "", "{prompt}");
    }
}

#[test]
fn in_doubt_the_records_are_counted_by_each_field_that_has_few_values() {
    let by_kind = "Counted: 4 records. Their kind is crime in 1, family in 1, horror in 2.\n";
    assert_eq!(line("How many films are scary?", &[]), by_kind);
}
