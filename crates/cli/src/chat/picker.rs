//! Choosing from a list with the arrow keys, and narrowing it by typing.

use super::screen::Screen;
use super::tty;
use crate::signals;
use crate::styled::{BOLD, CYAN, FAINT, Line, PLAIN, YELLOW};
use crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};
use yoke_agent::transcript::Interrupt;

const VISIBLE: usize = 8;

pub struct Item {
    /// Stands before the label, faintly.
    pub detail: String,
    pub label: String,
    /// More text in which the typed words are looked for.
    pub keywords: String,
}

pub enum Picked {
    /// The place of the item.
    Item(usize),
    Nothing,
    /// There is no terminal to draw on.
    Unavailable,
}

struct Picker<'a> {
    title: &'a str,
    items: &'a [Item],
    /// The text of each item in lower case.
    texts: Vec<String>,
    query: String,
    /// The place among the matches.
    selected: usize,
}

pub fn pick(screen: &Screen, title: &str, items: &[Item], query: &str) -> Picked {
    let Some(saved) = tty::enter_raw_mode() else { return Picked::Unavailable };
    let texts = items.iter().map(|item| format!("{} {}", item.label, item.keywords).to_lowercase());
    let mut picker =
        Picker { title, items, texts: texts.collect(), query: query.into(), selected: 0 };
    let draw = |lines| {
        let mut view = screen.view();
        view.overlay = lines;
        view.show([]);
    };
    draw(picker.lines());
    let picked = loop {
        let next_event = || event::poll(Interrupt::POLL)?.then(event::read).transpose();
        let Some(Ok(event)) = tty::wait_for(next_event, || false) else { break Picked::Nothing };
        match event {
            Some(Event::Key(key)) if let Some(picked) = picker.press(key) => break picked,
            Some(_) => draw(picker.lines()),
            None if !signals::interrupt().is_raised() => {}
            None => break Picked::Nothing,
        }
    };
    draw(Vec::new());
    tty::restore(&saved);
    picked
}

impl Picker<'_> {
    /// The places of the items that have every typed word.
    fn matches(&self) -> Vec<usize> {
        let query = self.query.to_lowercase();
        let has_all = |text: &str| query.split_whitespace().all(|word| text.contains(word));
        (0..self.items.len()).filter(|&place| has_all(&self.texts[place])).collect()
    }

    /// Takes a key, and returns the outcome if that ends the choice.
    fn press(&mut self, key: KeyEvent) -> Option<Picked> {
        let matches = self.matches();
        let last = matches.len().saturating_sub(1);
        match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
            (KeyCode::Enter, _) => {
                return matches.get(self.selected).map(|&place| Picked::Item(place));
            }
            (KeyCode::Esc, _) | (KeyCode::Char('c' | 'd'), true) => return Some(Picked::Nothing),
            (KeyCode::Up, _) | (KeyCode::Char('p'), true) => {
                self.selected = self.selected.saturating_sub(1)
            }
            (KeyCode::Down | KeyCode::Tab, _) | (KeyCode::Char('n'), true) => {
                self.selected = (self.selected + 1).min(last);
            }
            (KeyCode::PageUp, _) => self.selected = self.selected.saturating_sub(VISIBLE),
            (KeyCode::PageDown, _) => self.selected = (self.selected + VISIBLE).min(last),
            (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => {
                self.query.pop();
                self.selected = 0;
            }
            (KeyCode::Char('u'), true) => {
                self.query.clear();
                self.selected = 0;
            }
            (KeyCode::Char(typed), false) => {
                self.query.push(typed);
                self.selected = 0;
            }
            _ => {}
        }
        None
    }

    fn lines(&self) -> Vec<Line> {
        let matches = self.matches();
        let count = format!("  {} of {} · ↑↓ Enter Esc", matches.len(), self.items.len());
        let mut lines = vec![Line::new(self.title, BOLD).and(&count, FAINT)];
        let first = (self.selected + 1).saturating_sub(VISIBLE);
        for (row, &place) in matches.iter().enumerate().skip(first).take(VISIBLE) {
            let (mark, style) = if row == self.selected { ("› ", CYAN) } else { ("  ", PLAIN) };
            let item = &self.items[place];
            lines.push(Line::new(mark, style).and(&item.detail, FAINT).and(&item.label, style));
        }
        lines.push(Line::new("search: ", YELLOW).and(&self.query, PLAIN));
        lines
    }
}
