//! Running one call that may run, and making a record of its result.

use super::decide::Prepared;
use crate::hosts::HostGate;
use crate::{Agent, habits};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;
use yoke_tools::{CallContext, Output, ResultStyle, instructions};
use yoke_transcript::{Effect, Outcome, Part, State};

/// What is recorded of a result that is both text and data.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Text,
    Data,
    Both,
}

/// All that one call needs to run on any thread.
pub struct Run<'a> {
    pub context: CallContext<'a>,
    step: usize,
    form: Form,
    hosts: Option<Arc<HostGate>>,
}

impl Agent {
    pub(crate) fn run_of(
        &self,
        state: &State,
        step: usize,
        call: &Prepared,
        form: Form,
    ) -> Run<'_> {
        let mut context = self.call_context(step, call.index);
        context.granted_files.clone_from(&call.assessment.outside_files);
        context.style =
            if form == Form::Text { self.style_for(state, call) } else { ResultStyle::Brief };
        // A look at a job counts as a read, and is when the job's questions are put.
        let may_connect = call.tool.spec().name == "bash"
            && (call.assessment.effect != Effect::Read || call.assessment.script.is_none());
        let hosts = may_connect.then(|| Arc::new(self.host_gate(state, step, call)));
        context.host_approver = hosts.clone().map(|gate| gate as _);
        Run { context, step, form, hosts }
    }

    /// The filter that runs a call may not know the device, so the transcript says who made it.
    fn style_for(&self, state: &State, call: &Prepared) -> ResultStyle {
        let mut offered = state.context().into_iter().flat_map(|context| &context.tools);
        let is_guided =
            offered.any(|spec| Some(spec.description.as_str()) == call.tool.plain_description());
        let recorded =
            state.open_step().and_then(|step| step.message.meta.as_ref()?.device.as_deref());
        let is_expected =
            || habits::expects_line_numbers(recorded.unwrap_or(&self.settings.device));
        if is_guided {
            ResultStyle::Brief
        } else if self.settings.line_numbers.unwrap_or_else(is_expected) {
            ResultStyle::Numbered
        } else {
            ResultStyle::Plain
        }
    }

    /// Adds the instructions of the subfolders that a call is the first to work in. After a cut they
    /// are given again, since the model may no longer see them.
    pub(crate) fn add_instructions(&self, state: &State, call: &Prepared, outcome: &mut Outcome) {
        if self.settings.agents_md != Some(true) || self.is_called_directly {
            return;
        }
        let name = |folder: &Path| {
            folder
                .strip_prefix(self.workspace.root())
                .unwrap_or(folder)
                .to_string_lossy()
                .into_owned()
        };
        let mut folders = instructions::subfolders_of(&call.assessment.paths, &self.workspace);
        folders.retain(|folder| {
            let in_view = state
                .steps()
                .iter()
                .rev()
                .take_while(|step| step.message_number > state.last_cut());
            let mut outcomes = in_view.flat_map(|step| &step.calls).flat_map(|call| &call.outcome);
            let name = name(folder);
            !outcomes.any(|earlier| earlier.instructions.contains(&name))
        });
        if folders.is_empty() {
            return;
        }
        let folders: Vec<&Path> = folders.iter().map(|folder| &**folder).collect();
        let (text, warnings) = instructions::gather_in(&folders, &self.workspace);
        self.warn(warnings);
        outcome.instructions = folders.into_iter().map(name).collect();
        if text.is_empty() {
            return;
        }
        let addition =
            format!("[The project's own instructions for work in this folder follow.]\n{text}");
        match &mut outcome.content[..] {
            [only] if only.as_text().is_some() => {
                *only = Part::text(format!(
                    "{}\n\n{addition}",
                    only.as_text().unwrap_or_default().trim_end()
                ))
            }
            _ => outcome.content.push(Part::text(addition)),
        }
    }
}

impl Run<'_> {
    /// Runs the call. A read that was interrupted has no result, so that it is repeated.
    pub fn perform(&self, call: &Prepared) -> Option<Outcome> {
        let Self { context, step, form, hosts } = self;
        let start = Instant::now();
        let output = catch_unwind(AssertUnwindSafe(|| call.tool.call(&call.arguments, context)));
        let output =
            output.unwrap_or_else(|_| Output::error("The tool crashed. It may have taken effect."));
        if output.is_error
            && call.assessment.effect == Effect::Read
            && context.interrupt.is_raised()
        {
            return None;
        }
        let mut outcome = Outcome::new(*step, call.index, output.content, output.is_error);
        match (form, output.structured) {
            (Form::Data, Some(data)) if !output.is_error => {
                let text = if data.as_str() == Some("") { String::new() } else { data.to_string() };
                if text.len() <= context.output_limit {
                    outcome.content = vec![Part::text(text)];
                }
            }
            (Form::Both, Some(data)) if data.as_str() != Some("") => {
                outcome.extra.insert("structuredContent".into(), data);
            }
            _ => {}
        }
        outcome.waiting = output.is_waiting;
        outcome.latency_ms = start.elapsed().as_millis() as u64;
        if let Some(hosts) = hosts {
            hosts.record_in(&mut outcome);
        }
        Some(outcome)
    }
}
