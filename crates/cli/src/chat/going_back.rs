//! Opening an earlier conversation, and going back within this one.

use super::Chat;
use super::picker::{Item, Picked, pick};
use crate::commands::score::pluralize;
use crate::progress::first_line;
use crate::rewind::{self, Scope};
use crate::styled::{FAINT, Line, PLAIN};
use crate::{conversations, input};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use yoke_agent::{Error, Result};
use yoke_text::clip;

/// The picker reads each of its conversations, so it takes only the latest.
const MAX_PICKED_FROM: usize = 300;
/// Without a terminal, this many are listed.
const LISTED: usize = 10;
const SCOPES: [(Scope, &str); 3] = [
    (Scope::Both, "the conversation and the files"),
    (Scope::Conversation, "only the conversation"),
    (Scope::Files, "only the files"),
];

fn age(changed: SystemTime) -> String {
    match changed.elapsed().unwrap_or_default().as_secs() / 60 {
        0 => "now".into(),
        minutes @ ..60 => format!("{minutes} min"),
        minutes @ ..2880 => format!("{} h", minutes / 60),
        minutes => format!("{} d", minutes / 1440),
    }
}

/// Nothing, for a conversation in which nothing was said.
fn item_for(changed: SystemTime, path: &Path) -> Option<Item> {
    let state = input::state_of(path).ok()?;
    let said: Vec<String> = state.user_messages().iter().map(|(_, said)| said.text()).collect();
    let answers =
        state.steps().iter().filter(|step| step.is_answer()).map(|step| step.message.text());
    Some(Item {
        detail: format!(
            "{:>6}  {:>9}  ",
            age(changed),
            pluralize(state.steps().len() as u64, "step")
        ),
        label: first_line(said.first()?),
        keywords: said
            .iter()
            .cloned()
            .chain(answers)
            .map(|text| clip(&text, 2000).into_owned() + " ")
            .collect(),
    })
}

impl Chat<'_> {
    /// `which` is a number from the list, a file, or words to search for.
    pub(super) fn resume(&mut self, which: &str) -> Result<()> {
        let known = conversations::resumable_in(Some(&std::env::current_dir()?))?.into_iter();
        let others = known.filter(|(_, path)| Some(&**path) != self.transcript.path());
        let (paths, items): (Vec<PathBuf>, Vec<Item>) = others
            .take(MAX_PICKED_FROM)
            .filter_map(|(changed, path)| item_for(changed, &path).map(|item| (path, item)))
            .unzip();
        let no_such =
            || Error::usage(format!("there is no conversation {which}")).hint("/resume lists them");
        if let Ok(number) = which.parse::<usize>() {
            return self.switch_to(paths.get(number.wrapping_sub(1)).ok_or_else(no_such)?.clone());
        }
        if Path::new(which).is_file()
            && input::state_of(Path::new(which)).is_ok_and(|state| !state.is_empty())
        {
            return self.switch_to(which.into());
        }
        if items.is_empty() {
            self.screen.view().say("there is no other conversation here", FAINT);
            return Ok(());
        }
        match pick(&self.screen, "resume", &items, which) {
            Picked::Item(place) => return self.switch_to(paths[place].clone()),
            Picked::Nothing => {}
            Picked::Unavailable if !which.is_empty() => return Err(no_such()),
            Picked::Unavailable => {
                let line = |(number, item): (usize, &Item)| {
                    Line::new(&format!("{number:>2}  "), FAINT).and(&clip(&item.label, 70), PLAIN)
                };
                let lines = (1..=LISTED).zip(&items).map(line);
                self.screen
                    .view()
                    .show(lines.chain([Line::new("/resume NUMBER opens one", FAINT)]));
            }
        }
        Ok(())
    }

    fn switch_to(&mut self, path: PathBuf) -> Result<()> {
        let resumed = Chat::open(self.options, self.screen.clone(), Some(path))?;
        self.agent.end_session(&self.transcript, "resume");
        let overrides = std::mem::replace(self, resumed).overrides;
        overrides.iter().try_for_each(|(action, argument)| self.command(*action, argument))
    }

    /// Asks where to go back to, and goes there. Returns false if there is no terminal to ask on.
    pub(super) fn pick_rewind(&mut self) -> Result<bool> {
        let prompts = rewind::prompts(self.transcript.state());
        if prompts.is_empty() {
            return Err(Error::usage("nothing has been said yet"));
        }
        let item = |(place, (_, text)): (usize, &(usize, String))| Item {
            detail: format!("{:>2}  ", place + 1),
            label: first_line(text),
            keywords: text.clone(),
        };
        let items: Vec<Item> = prompts.iter().enumerate().rev().map(item).collect();
        let number = match pick(&self.screen, "rewind to before", &items, "") {
            Picked::Item(place) => prompts.len() - place,
            Picked::Nothing => return Ok(true),
            Picked::Unavailable => return Ok(false),
        };
        let scopes = SCOPES.map(|(_, label)| Item {
            detail: String::new(),
            label: label.into(),
            keywords: String::new(),
        });
        if let Picked::Item(place) = pick(&self.screen, "take back", &scopes, "") {
            self.rewind(number, SCOPES[place].0)?;
        }
        Ok(true)
    }

    pub(super) fn rewind(&mut self, number: usize, scope: Scope) -> Result<()> {
        let rewound = rewind::rewind(&mut self.agent, &mut self.transcript, number, scope, None)?;
        self.screen.view().say(&rewound.report, FAINT);
        if let Some(copy) = rewound.copy {
            self.attach(&copy)?;
            self.screen.view().typed = rewound.prompt;
        }
        Ok(())
    }
}
