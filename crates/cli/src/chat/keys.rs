//! Reading keys while a turn runs, so that the user can steer it, answer it or stop it.

use super::screen::{Screen, View};
use crate::terminal::is_readable;
use crate::wiring;
use rustix::termios::{
    InputModes, LocalModes, OptionalActions, SpecialCodeIndex, Termios, tcgetattr, tcsetattr,
};
use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};
use yoke_agent::transcript::Interrupt;

const PASTE_ON: &str = "\x1b[?2004h";
const PASTE_OFF: &str = "\x1b[?2004l";

/// The terminal is as it was again when this is dropped.
pub struct Keys {
    screen: Arc<Screen>,
    saved: Termios,
    done: Interrupt,
    reader: Option<JoinHandle<()>>,
}

pub fn restore(saved: &Termios) {
    let _ = rustix::io::write(io::stdout(), PASTE_OFF.as_bytes());
    let _ = tcsetattr(io::stdin(), OptionalActions::Now, saved);
}

impl Keys {
    /// Nothing, unless both ends are a terminal that can redraw.
    pub fn listen(screen: &Arc<Screen>) -> Option<Self> {
        let saved = tcgetattr(io::stdin())
            .ok()
            .filter(|_| io::stdout().is_terminal() && !super::editor::is_dumb())?;
        let mut raw = saved.clone();
        raw.local_modes -= LocalModes::ICANON | LocalModes::ECHO | LocalModes::ISIG;
        raw.input_modes -= InputModes::ICRNL;
        (raw.special_codes[SpecialCodeIndex::VMIN], raw.special_codes[SpecialCodeIndex::VTIME]) =
            (1, 0);
        tcsetattr(io::stdin(), OptionalActions::Now, &raw).ok()?;
        let _ = rustix::io::write(io::stdout(), PASTE_ON.as_bytes());
        screen.view().since = Some(Instant::now());
        let done = Interrupt::default();
        let (shared, finished, original) = (screen.clone(), done.clone(), saved.clone());
        let reader = std::thread::spawn(move || {
            let (mut decoder, mut buffer, mut drawn) =
                (Decoder::default(), [0; 4096], Instant::now());
            while !finished.is_raised() {
                let has_keys = is_readable(&io::stdin(), Duration::from_millis(20));
                let read = if has_keys {
                    rustix::io::read(io::stdin(), &mut buffer).unwrap_or(0)
                } else {
                    0
                };
                if buffer[..read].contains(&CTRL_C) && wiring::interrupt().is_raised() {
                    restore(&original);
                    std::process::exit(130);
                } else if has_keys && read == 0 {
                    return wiring::reader_left();
                } else if !has_keys && decoder.pending == [ESCAPE] && !decoder.is_pasting {
                    // An escape that nothing follows was the key itself.
                    decoder.pending.clear();
                    wiring::interrupt().raise();
                } else if has_keys || drawn.elapsed() > Duration::from_millis(250) {
                    let mut view = shared.view();
                    buffer[..read].iter().for_each(|&byte| decoder.take(byte, &mut view));
                    view.show([]);
                    drawn = Instant::now();
                }
            }
        });
        Some(Self { screen: screen.clone(), saved, done, reader: Some(reader) })
    }
}

impl Drop for Keys {
    fn drop(&mut self) {
        self.done.raise();
        self.reader.take().map(JoinHandle::join);
        let mut view = self.screen.view();
        view.since = None;
        view.show([]);
        restore(&self.saved);
    }
}

const CTRL_C: u8 = 3;
const CTRL_U: u8 = 21;
const CTRL_W: u8 = 23;
const ESCAPE: u8 = 27;

#[derive(Default)]
struct Decoder {
    /// The start of a character or of an escape sequence.
    pending: Vec<u8>,
    is_pasting: bool,
    previous: u8,
}

impl Decoder {
    fn take(&mut self, byte: u8, view: &mut View) {
        self.pending.push(byte);
        let previous = std::mem::replace(&mut self.previous, byte);
        match self.pending[..] {
            [.., CTRL_C] => wiring::interrupt().raise(),
            [ESCAPE] | [ESCAPE, b'[' | b'O'] | [ESCAPE, b'[', .., 0x20..0x40] => return,
            [ESCAPE, b'[', b'2', b'0', edge @ (b'0' | b'1'), b'~'] => {
                self.is_pasting = edge == b'0'
            }
            [ESCAPE, b'\n' | b'\r'] => view.typed.push('\n'),
            [ESCAPE, ESCAPE] => wiring::interrupt().raise(),
            [ESCAPE, ..] => {}
            [b'\n'] if previous == b'\r' => {}
            [b'\n' | b'\r'] if self.is_pasting => view.typed.push('\n'),
            [b'\n' | b'\r'] if view.typed.ends_with('\\') => {
                view.typed.pop();
                view.typed.push('\n');
            }
            [b'\n' | b'\r'] => view.entered.push_back(std::mem::take(&mut view.typed)),
            [8 | 127] => drop(view.typed.pop()),
            [CTRL_U] => view.typed.clear(),
            [CTRL_W] => {
                let kept =
                    view.typed.trim_end().trim_end_matches(|c: char| !c.is_whitespace()).len();
                view.typed.truncate(kept);
            }
            [..b' '] if byte != b'\t' => {}
            _ => match std::str::from_utf8(&self.pending) {
                Ok(text) => view.typed += text,
                Err(error) if error.error_len().is_none() => return,
                Err(_) => {}
            },
        }
        self.pending.clear();
    }
}
