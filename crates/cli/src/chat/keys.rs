//! Reading keys while a turn runs, so that the user can steer it, answer it or stop it.

use super::screen::{Screen, View};
use super::tty;
use crate::signals;
use crate::terminal::is_readable;
use rustix::termios::Termios;
use std::io;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};
use yoke_agent::transcript::Interrupt;

/// Reads keys on a thread, with the terminal in raw mode. Dropping it restores the terminal.
pub struct KeyListener {
    screen: Arc<Screen>,
    saved: Termios,
    done: Interrupt,
    reader: Option<JoinHandle<()>>,
}

impl KeyListener {
    /// Returns `None` unless stdin and stdout are both a terminal that can redraw.
    pub fn listen(screen: &Arc<Screen>) -> Option<Self> {
        let saved = tty::enter_raw_mode()?;
        tty::enable_bracketed_paste();
        screen.view().listening_since = Some(Instant::now());
        let done = Interrupt::default();
        let shared = screen.clone();
        let finished = done.clone();
        let original = saved.clone();
        let reader = std::thread::spawn(move || {
            let mut decoder = Decoder::default();
            let mut buffer = [0; 4096];
            let mut drawn = Instant::now();
            while !finished.is_raised() {
                let has_keys = is_readable(&io::stdin(), Duration::from_millis(20));
                let read = if has_keys {
                    rustix::io::read(io::stdin(), &mut buffer).unwrap_or(0)
                } else {
                    0
                };
                if buffer[..read].contains(&CTRL_C) && signals::interrupt().is_raised() {
                    tty::restore(&original);
                    std::process::exit(130);
                } else if has_keys && read == 0 {
                    return signals::mark_output_closed();
                } else if !has_keys && decoder.pending == [ESCAPE] && decoder.paste.is_none() {
                    // No sequence followed the escape byte, so the user pressed Esc.
                    decoder.pending.clear();
                    signals::interrupt().raise();
                } else if has_keys || drawn.elapsed() > Duration::from_millis(100) {
                    let mut view = shared.view();
                    for &byte in &buffer[..read] {
                        decoder.feed(byte, &mut view);
                    }
                    view.show([]);
                    drawn = Instant::now();
                }
            }
        });
        Some(Self { screen: screen.clone(), saved, done, reader: Some(reader) })
    }
}

impl Drop for KeyListener {
    fn drop(&mut self) {
        self.done.raise();
        if let Some(reader) = self.reader.take() {
            let _ = reader.join();
        }
        let mut view = self.screen.view();
        view.listening_since = None;
        view.show([]);
        tty::restore(&self.saved);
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
    /// The text so far, while a paste is coming in.
    paste: Option<String>,
    previous: u8,
}

impl Decoder {
    fn feed(&mut self, byte: u8, view: &mut View) {
        self.pending.push(byte);
        let previous = std::mem::replace(&mut self.previous, byte);
        match self.pending[..] {
            [.., CTRL_C] => signals::interrupt().raise(),
            [ESCAPE] | [ESCAPE, b'[' | b'O'] | [ESCAPE, b'[', .., 0x20..0x40] => return,
            [ESCAPE, b'[', b'2', b'0', b'0', b'~'] => self.paste = Some(String::new()),
            [ESCAPE, b'[', b'2', b'0', b'1', b'~'] => {
                view.typed += &view.pastes.take_in(self.paste.take().unwrap_or_default());
            }
            [ESCAPE, b'\n' | b'\r'] => view.typed.push('\n'),
            [ESCAPE, ESCAPE] => signals::interrupt().raise(),
            [ESCAPE, ..] => {}
            [b'\n'] if previous == b'\r' => {}
            [b'\n' | b'\r'] if self.paste.is_some() => {
                self.paste.get_or_insert_default().push('\n')
            }
            [..b' ' | 127] if self.paste.is_some() && byte != b'\t' => {}
            [b'\n' | b'\r'] if view.typed.ends_with('\\') => {
                view.typed.pop();
                view.typed.push('\n');
            }
            [b'\n' | b'\r'] => view.entered.push_back(std::mem::take(&mut view.typed)),
            [8 | 127] => {
                view.typed.pop();
            }
            [CTRL_U] => view.typed.clear(),
            [CTRL_W] => {
                let kept =
                    view.typed.trim_end().trim_end_matches(|c: char| !c.is_whitespace()).len();
                view.typed.truncate(kept);
            }
            [..b' '] if byte != b'\t' => {}
            _ => match std::str::from_utf8(&self.pending) {
                Ok(text) => *self.paste.as_mut().unwrap_or(&mut view.typed) += text,
                Err(error) if error.error_len().is_none() => return,
                Err(_) => {}
            },
        }
        self.pending.clear();
    }
}
