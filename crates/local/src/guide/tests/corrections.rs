//! Changes that follow an error, and looks that lead nowhere.

use super::*;

const NINE: &str = r#"buy(film_id="f7", seats=9)"#;
const ONE: &str = r#"buy(film_id="f7", seats=1)"#;
const FOUR: &str = r#"buy(film_id="f7", seats=4)"#;
const REFUSED: (&str, &str) = (NINE, "!Buy 1 to 4 seats.");

#[test]
fn an_order_with_a_fallback_is_tried_at_once_and_the_fallback_waits_for_a_refusal() {
    let request = cinema("Buy 9 seats for f7. If that is too many, as many as I may.", &[]);
    assert_eq!(step(&request, &mut Scripted::writing(&[NINE, FOUR]).picking(";", "buy")), NINE);
    let request = cinema("Buy 9 seats for f7. If that is too many, buy 4.", &[(NINE, "Bought.")]);
    let taken = step(&request, &mut Scripted::writing(&[FOUR]).picking("claim is:", "false"));
    assert!(taken.starts_with("Skipped:"), "{taken}");
}

#[test]
fn a_value_from_an_error_is_worked_out_and_is_not_taken_against_the_users_wish() {
    let cases = [
        ("Buy 9 seats for f7. If that is too many, as many as I may.", "ask", " 4", FOUR),
        ("Buy 9 seats for f7.", "seats", " 9 is too many", "That did not work:"),
        ("Buy 9 seats for f7.", "ask", " 1", "That did not work:"),
        ("Buy 9 seats for f7.", "seats", " 1", ONE),
    ];
    for (prompt, source, stated, taken) in cases {
        let model = Scripted::writing(&[ONE, FOUR]).picking(" So", source);
        let mut model = model.saying("seats =", stated);
        assert_eq!(step(&cinema(prompt, &[REFUSED]), &mut model), taken, "{prompt} {stated}");
    }
}

#[test]
fn a_search_is_not_reworded_again_once_that_has_changed_nothing() {
    let again = r#"search(query="Alien film tonight")"#;
    for (second, is_made) in [("f7, f8 and f9", false), ("f7 and f8", true)] {
        let calls = [(SEARCH, "f7, f8 and f9"), (r#"search(query="Alien film")"#, second)];
        let taken = step(&cinema("Is Alien on tonight?", &calls), &mut Scripted::writing(&[again]));
        assert_eq!(taken == again, is_made, "{second}");
    }
}

#[test]
fn an_answer_that_admits_a_gap_leads_to_a_further_look() {
    for (opening, is_made) in [(" I don't have information on that.", true), (" It is on.", false)]
    {
        let model = Scripted::writing(&["films()"]).picking("\n", "Answer");
        let request = cinema("When is Alien on?", &[(SEARCH, "It is on.")]);
        assert_eq!(step(&request, &mut model.saying("Answer:", opening)) == "films()", is_made);
    }
}

#[test]
fn a_later_look_gets_no_filter_that_nobody_asked_for() {
    let narrowed = r#"search(query="Heat", day="2027-01-01")"#;
    for (result, taken) in [("Alien is on.", r#"search(query="Heat")"#), ("!Give a day.", narrowed)]
    {
        let request = cinema("Are Alien and Heat on?", &[(SEARCH, result)]);
        let mut model = Scripted::writing(&[narrowed]);
        assert_eq!(step(&request, &mut model), taken);
    }
}
