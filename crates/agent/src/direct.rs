//! Calls that a person or another program makes, with no model. They take the same road.

use crate::{Agent, Next, new_conversation_id};
use serde_json::{Value, json};
use yoke_transcript::{
    Call, Error, ErrorKind, Message, Outcome, Result, Role, StopReason, Transcript,
};

impl Agent {
    /// Records a call as if a model had proposed it, and takes it through the gate. Returns its
    /// result, or nothing if it waits for approval; [`finish_call`](Self::finish_call) then goes on.
    pub fn call(
        &mut self,
        transcript: &mut Transcript,
        tool: &str,
        arguments: &Value,
    ) -> Result<Option<Outcome>> {
        if transcript.state().context().is_none() {
            self.settings.agents_md = None;
            let mut context = self.context_for_calls();
            (context.tools, context.conversation) =
                (self.specs(false, true), new_conversation_id()?);
            transcript.append(context)?;
        }
        self.prompt(transcript, Message::user(format!("Call {tool}.")))?;
        transcript.append(Message::new(
            Role::Assistant,
            vec![Call::new("direct", tool, arguments.to_string()).into()],
        ))?;
        self.finish_call(transcript)
    }

    /// Goes on with the last step's calls, and returns the result of its first.
    pub fn finish_call(&mut self, transcript: &mut Transcript) -> Result<Option<Outcome>> {
        self.is_called_directly = true;
        let stages = self.resume(transcript).and_then(|()| {
            while matches!(self.next(transcript.state()), Next::Gate | Next::Act) {
                self.step(transcript)?;
            }
            Ok(())
        });
        self.is_called_directly = false;
        stages?;
        transcript.sync()?;
        match transcript.state().stop() {
            Some(stop) if stop.reason == StopReason::Interrupted => Err(Error::interrupted()),
            Some(stop) => Err(Error::new(ErrorKind::Failed, &stop.message)),
            None => {
                let call = transcript.state().steps().last().and_then(|step| step.calls.first());
                Ok(call
                    .ok_or_else(|| Error::usage("the transcript has no call to go on with"))?
                    .outcome
                    .clone())
            }
        }
    }

    /// What `yoke mcp serve` offers, in MCP's spelling: each tool, or with `as_code`, search and scripts.
    #[doc(hidden)]
    pub fn tools_to_serve(&mut self, as_code: bool) -> Vec<Value> {
        self.load_tools(false);
        let wanted = |name: &str| match as_code {
            true => [crate::offer::SEARCH, crate::offer::EXECUTE].contains(&name),
            false => self.tools.get(name).is_some(),
        };
        let specs = self.specs(false, as_code).into_iter().filter(|spec| wanted(&spec.name));
        let served = specs.map(|mut spec| {
            let reads = self.tools.get(&spec.name).map_or(spec.name == crate::offer::SEARCH, |tool| tool.is_harmless());
            spec.input_schema["type"] = "object".into();
            json!({"name": spec.name, "description": spec.description, "inputSchema": spec.input_schema, "annotations": {"readOnlyHint": reads}})
        });
        served.collect()
    }
}
