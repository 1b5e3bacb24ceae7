//! Running the hooks of one event, one after another, and making one record of what they say.

use super::hook::{Hook, HookInput, HookOutput};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use yoke_text::clip;
use yoke_transcript::{Error, ErrorCode, HookEvent, HookRun, Part, Result, Ruling};

/// The most characters of a reason or of added context that reach the model.
const MAX_TEXT: usize = 10_000;

/// Every hook, each with its event, in the order in which they run.
#[derive(Clone, Default)]
pub struct Hooks(Vec<(HookEvent, Arc<dyn Hook>)>);

/// What the hooks of one event said.
pub struct Findings {
    pub output: HookOutput,
    /// The record, for the caller to complete and append.
    pub record: HookRun,
    /// A hook whose failure blocks has failed.
    pub has_blocking_failure: bool,
}

impl Hooks {
    pub fn add(&mut self, event: HookEvent, hook: Arc<dyn Hook>) {
        self.0.push((event, hook));
    }

    pub fn has(&self, event: HookEvent) -> bool {
        self.0.iter().any(|(on, _)| *on == event)
    }

    /// Runs each hook that matches. Each sees the call and the result as the one before left them.
    /// It fails only if it is interrupted.
    pub fn run(&self, mut input: HookInput<'_>, notify: &dyn Fn(String)) -> Result<Findings> {
        let event = input.event;
        let mut all = HookOutput::default();
        let mut record = HookRun::new(event);
        let mut has_blocking_failure = false;
        for (_, hook) in self.0.iter().filter(|(on, _)| *on == event) {
            if !hook.matches(&input) {
                continue;
            }
            let name = hook.name();
            tracing::debug!(%event, hook = name, "running a hook");
            let said = catch_unwind(AssertUnwindSafe(|| hook.run(&input)));
            input.interrupt.check()?;
            let mut output = match said.unwrap_or_else(|_| Err(Error::failed("it panicked"))) {
                Ok(output) => output,
                Err(error) => {
                    let failure = format!("the {event} hook `{name}` failed: {}", error.message());
                    notify(format!("warning: {failure}"));
                    record.failures.push(failure.clone());
                    has_blocking_failure |= hook.blocks_on_failure();
                    let blocks = hook.blocks_on_failure();
                    if blocks { HookOutput::block(failure) } else { HookOutput::default() }
                }
            };
            // Other hooks see a patch as its files, which a rewrite would leave out of date.
            let is_patch = input.call.as_ref().is_some_and(|call| !call.files.is_empty());
            if is_patch && output.arguments.take().is_some() {
                output.merge(HookOutput::block(
                    "it cannot rewrite a patch; use write or edit instead",
                ));
            }
            if output.is_block() && output.reason.is_empty() {
                output.reason = format!("the hook `{name}` gave no reason");
            }
            if let (Some(arguments), Some(call)) = (&output.arguments, &mut input.call) {
                call.arguments = arguments.clone();
            }
            if let (Some(text), Some(result)) = (&output.result, &mut input.result) {
                result.content = vec![Part::text(text)];
            }
            all.merge(output);
            record.by.push(name);
        }
        all.reason = clip(&all.reason, MAX_TEXT).into();
        all.context = clip(&all.context, MAX_TEXT).into();
        if !all.notice.is_empty() {
            notify(clip(&all.notice, MAX_TEXT).into());
        }
        record.blocked = all.is_block();
        record.permission = all.ruling.filter(|ruling| *ruling != Ruling::Deny);
        record.reason = all.reason.clone();
        record.stop = all.stop.as_deref().map(|reason| clip(reason, MAX_TEXT).into());
        Ok(Findings { output: all, record, has_blocking_failure })
    }
}

impl Findings {
    /// For an event at which no hook ran.
    pub fn none(event: HookEvent) -> Self {
        Self {
            output: HookOutput::default(),
            record: HookRun::new(event),
            has_blocking_failure: false,
        }
    }

    /// Whether there is anything to record besides the fact that the hooks ran.
    pub fn changes_anything(&self) -> bool {
        let silence = HookOutput { notice: self.output.notice.clone(), ..HookOutput::default() };
        self.output != silence || !self.record.failures.is_empty()
    }

    /// Fails if a hook asked for the run to end.
    pub fn check_stop(&self) -> Result<()> {
        let Some(reason) = &self.record.stop else { return Ok(()) };
        let mut message = format!("a {} hook ended the run", self.record.on);
        if !reason.is_empty() {
            message = format!("{message}: {reason}");
        }
        Err(Error::failed(message).with_code(ErrorCode::Hook).hint("continue the run to go on"))
    }
}
