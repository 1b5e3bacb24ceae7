//! How calls are written. Whatever the protocol, the transcript gets the same records.

mod arguments;
mod json;
pub(crate) mod kind;
mod native;
mod prompt;
mod proposal;
mod react;
pub(crate) mod scan;

use crate::wire::names::mint_id;
use crate::{Device, Request, Sink};
use kind::Protocol;
use proposal::{Action, Proposal};
use scan::Scanner;
use yoke_transcript::{Call, Meta, Result, StreamEvent};

impl Protocol {
    /// The protocol that is really used: `react`, where tools meet a device that knows none.
    pub fn for_device(self, has_native_calls: bool, request: &Request) -> Self {
        if self == Self::Native && !has_native_calls && !request.tools.is_empty() {
            Self::React
        } else {
            self
        }
    }

    /// The request that a device gets under this protocol. A text protocol describes the tools in
    /// the system text, with `examples` or its own, and writes past calls as text.
    pub fn render(self, request: &Request, examples: Option<&str>) -> Request {
        match self {
            Self::Native => request.clone(),
            _ => prompt::rewrite(self, request, examples),
        }
    }
}

const CUT_SHORT: &str = "You hit the output limit, so nothing was run. Send smaller pieces.";

/// One reply of `device`, as thinking, text and calls.
pub(crate) fn reply(
    protocol: Protocol,
    examples: Option<&str>,
    device: &mut dyn Device,
    request: &Request,
    sink: Sink<'_>,
) -> Result<Option<Meta>> {
    let protocol = protocol.for_device(device.has_native_calls(), request);
    let is_text = protocol != Protocol::Native;
    let rewritten = is_text.then(|| protocol.render(request, examples));
    let mut scanner = Scanner::new(request, is_text);
    let mut has_calls = false;
    let mut meta =
        device.reply(rewritten.as_ref().unwrap_or(request), &mut |event| match event {
            StreamEvent::Text { text } => scanner.push(&text, sink),
            StreamEvent::Call(_) | StreamEvent::Signature(_) => {
                // The server parses calls itself, so whatever we hold is only text.
                has_calls |= matches!(event, StreamEvent::Call(_));
                if has_calls {
                    scanner.release(sink);
                }
                sink(event);
            }
            other => sink(other),
        })?;
    let held = scanner.finish(sink);
    if has_calls || (held.is_empty() && !is_text) {
        sink(StreamEvent::text(held));
        return Ok(meta);
    }
    let was_cut = meta.as_ref().is_some_and(|meta| meta.stop_reason.as_deref() == Some("length"));
    if let Err(fault) = emit(protocol, &held, request, sink) {
        sink(StreamEvent::text(held));
        meta.get_or_insert_default().fault = Some(if was_cut { CUT_SHORT.into() } else { fault });
    }
    Ok(meta)
}

/// Sends what `text` proposes, or returns what is wrong with it, in words for the model.
fn emit(protocol: Protocol, text: &str, request: &Request, sink: Sink<'_>) -> Result<(), String> {
    let proposal = match protocol {
        Protocol::Native => Err(String::new()),
        Protocol::Json => json::parse(text, &request.tools),
        Protocol::React | Protocol::ReactInput => react::parse(text, &request.tools),
    };
    let calls = match proposal {
        Ok(Proposal { action: Action::Answer(answer), .. }) if answer.trim().is_empty() => {
            return Err(format!("The final answer is empty. {}", prompt::reminder(protocol)));
        }
        Ok(Proposal { thought, action }) => {
            sink(StreamEvent::thinking(thought));
            match action {
                Action::Call { name, arguments } => vec![(name, arguments)],
                Action::Answer(answer) => {
                    sink(StreamEvent::text(answer));
                    return Ok(());
                }
            }
        }
        // A model may fall back on the form it was trained on, whatever it was asked for.
        Err(fault) => match native::parse(text, &request.tools) {
            Some(Ok((calls, rest))) if protocol == Protocol::Native || !calls.is_empty() => {
                sink(StreamEvent::text(if calls.is_empty() { rest.trim() } else { "" }));
                calls
            }
            Some(Err(fault)) if protocol == Protocol::Native => return Err(fault),
            None if protocol == Protocol::Native => {
                sink(StreamEvent::text(text));
                return Ok(());
            }
            _ => return Err(format!("{fault} {}", prompt::reminder(protocol))),
        },
    };
    for (index, (name, arguments)) in calls.into_iter().enumerate() {
        sink(StreamEvent::Call(Call::new(
            mint_id(request.turns_taken + 1, index),
            name,
            arguments.to_string(),
        )));
    }
    Ok(())
}
