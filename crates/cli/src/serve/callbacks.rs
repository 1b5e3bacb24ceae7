//! The host's tools, hooks and approver, behind the library's traits.
//!
//! A conversation's tag is the id of the request that it is working on. Each callback names it, so
//! that the host can run the function where that request came from.

use super::host::{Host, Patience, Unanswered};
use super::protocol::{
    Approval, CallHook, CallTool, HookDefinition, HookReply, Pending, ToolDefinition, Verdict,
};
use super::status::vars_in;
use super::worker::Current;
use serde_json::{Value, json};
use std::sync::Arc;
use std::time::Duration;
use yoke_agent::tools::{self, Assessment, CallContext, JsonTool, Output, Tool};
use yoke_agent::transcript::{Interrupt, Outcome, ToolSpec};
use yoke_agent::{
    Answer, AnswerSchema, Effect, Error, Hook, HookEvent, HookInput, HookOutput, OnFailure,
    Question, Result,
};

/// A change that is nearly done when the run is cancelled is better recorded than left in doubt.
const GRACE_FOR_CHANGES: Duration = Duration::from_secs(2);

fn timeout_of(name: &str, seconds: Option<f64>) -> Result<Option<Duration>> {
    seconds.map(Duration::try_from_secs_f64).transpose().map_err(|_| {
        Error::usage(format!("the timeout of `{name}` must be a number that is not negative"))
    })
}

pub struct HostTool {
    host: Host,
    declared: JsonTool,
    effect: Effect,
    timeout: Option<Duration>,
    has_workspace: bool,
}

impl HostTool {
    pub fn new(host: &Host, tool: ToolDefinition, has_workspace: bool) -> Result<Self> {
        let declared = tools::hosted(&json!({
            "name": tool.name,
            "description": tool.description,
            "input_schema": tool.input_schema,
            "output_schema": tool.output_schema,
            "effect": tool.effect,
            "cost": tool.cost,
        }))?;
        let timeout = timeout_of(&tool.name, tool.timeout)?;
        Ok(Self { host: host.clone(), declared, effect: tool.effect, timeout, has_workspace })
    }
}

impl Tool for HostTool {
    fn spec(&self) -> &ToolSpec {
        self.declared.spec()
    }

    fn assess(&self, arguments: &Value, context: &CallContext<'_>) -> Assessment {
        let mut assessment = self.declared.assess(arguments, context);
        // A server's current folder can be the whole disk, which nobody wants saved.
        assessment.spares_files = !self.has_workspace;
        assessment
    }

    fn call(&self, arguments: &Value, context: &CallContext<'_>) -> Output {
        let is_read = self.effect == Effect::Read;
        let call = CallTool {
            tool: self.spec().name.clone(),
            arguments: arguments.clone(),
            call_id: context.call_id.clone(),
            vars: context.vars.clone(),
        };
        let patience = Patience {
            timeout: self.timeout.unwrap_or(context.workspace.timeout).min(context.time_left),
            interrupt: &context.interrupt,
            grace: if is_read { Duration::ZERO } else { GRACE_FOR_CHANGES },
        };
        let ending = match self.host.call("tool", &context.workspace.tag, call, &patience) {
            Ok(value) => return output_of(value),
            Err(Unanswered::Failed(message)) => return Output::error(message),
            Err(Unanswered::TimedOut) => {
                format!("The tool timed out after {} s.", patience.timeout.as_secs_f32())
            }
            Err(Unanswered::Interrupted) => "The call was interrupted.".into(),
        };
        if is_read {
            return Output::error(ending);
        }
        Output::error(format!("{ending} It may have taken effect: check before you repeat it."))
    }

    fn output_schema(&self) -> Option<&Value> {
        self.declared.output_schema()
    }

    fn price(&self) -> Option<&Value> {
        self.declared.price()
    }

    fn is_harmless(&self) -> bool {
        self.declared.is_harmless()
    }

    fn may_be_harmless(&self) -> bool {
        self.declared.may_be_harmless()
    }
}

/// A model reads text as it is and anything else as JSON. A script gets the value.
fn output_of(value: Value) -> Output {
    let mut output = match &value {
        Value::Null => Output::text("(no output)"),
        Value::String(text) if text.is_empty() => Output::text("(no output)"),
        Value::String(text) => Output::text(text),
        other => Output::text(other.to_string()),
    };
    output.structured = Some(value);
    output
}

pub struct HostHook {
    host: Host,
    place: usize,
    declared: HookDefinition,
    timeout: Option<Duration>,
    answer_schema: Option<Arc<AnswerSchema>>,
}

impl HostHook {
    pub fn new(
        host: &Host,
        place: usize,
        declared: HookDefinition,
        answer_schema: Option<Arc<AnswerSchema>>,
    ) -> Result<Self> {
        let timeout = timeout_of(&declared.name, declared.timeout)?;
        Ok(Self { host: host.clone(), place, declared, timeout, answer_schema })
    }
}

impl Hook for HostHook {
    fn run(&self, input: &HookInput<'_>) -> Result<HookOutput> {
        let answer = match (&self.answer_schema, input.event) {
            (Some(schema), HookEvent::Stop) => schema.value_in(input.text).unwrap_or_default(),
            _ => Value::Null,
        };
        let told = CallHook {
            answer,
            hook: self.place,
            event: input.event.to_string(),
            tool: input.call.as_ref().map(|call| call.tool.into()),
            arguments: input.call.as_ref().map(|call| call.arguments.clone()),
            result: input.result.as_ref().map(Outcome::text),
            text: input.text.into(),
            cause: input.cause.into(),
            from_subagent: input.subagent_id.is_some(),
            vars: vars_in(input.state),
        };
        let patience = Patience {
            timeout: self.timeout.unwrap_or(input.workspace.timeout),
            interrupt: input.interrupt,
            grace: Duration::ZERO,
        };
        let reply: HookReply = match self.host.call("hook", &input.workspace.tag, told, &patience) {
            Ok(reply) => Option::unwrap_or_default(reply),
            Err(Unanswered::Failed(message)) => return Err(Error::failed(message)),
            Err(Unanswered::TimedOut) => return Err(Error::failed("it timed out")),
            Err(Unanswered::Interrupted) => return Err(Error::interrupted()),
        };
        let mut output = HookOutput::default();
        output.ruling = reply.ruling;
        output.reason = reply.reason.unwrap_or_default();
        output.arguments = reply.arguments;
        output.result = reply.result;
        output.context = reply.context.unwrap_or_default();
        output.stop = reply.stop;
        Ok(output)
    }

    fn matches(&self, input: &HookInput<'_>) -> bool {
        match (&self.declared.tools, &input.call) {
            (Some(tools), Some(call)) => tools.iter().any(|tool| tool == call.tool),
            _ => true,
        }
    }

    fn name(&self) -> String {
        self.declared.name.clone()
    }

    fn blocks_on_failure(&self) -> bool {
        self.declared.on_failure != Some(OnFailure::Continue)
    }
}

/// Puts a question to the host. A person may be behind it, so it has no time limit. If the
/// approver fails, the call waits.
pub fn ask(host: &Host, current: &Current, question: &Question, interrupt: &Interrupt) -> Answer {
    let pending = Pending {
        id: format!("{}.{}", question.step, question.index),
        tool: question.tool.clone(),
        arguments: question.arguments.clone(),
        cost: question.cost,
        reason: question.reason.clone(),
        always_rule: question.always_rule.clone(),
        vars: current.vars.clone(),
    };
    let patience = Patience { timeout: Duration::MAX, interrupt, grace: Duration::ZERO };
    match host.call("approve", &current.id, pending, &patience) {
        Ok(Approval { verdict, reason }) => answer_of(verdict, &reason),
        Err(_) => Answer::Defer,
    }
}

pub fn answer_of(verdict: Verdict, reason: &str) -> Answer {
    match verdict {
        Verdict::Allow => Answer::Allow,
        Verdict::AllowInConversation => Answer::AllowInConversation,
        Verdict::Deny => Answer::Deny(reason.into()),
        Verdict::Wait => Answer::Defer,
    }
}
