//! The `context` record, which holds what the model is told and offered, and how the run is set up.

use crate::briefing::{Briefing, GUIDANCE};
use crate::conversation::Conversation;
use crate::settings::{ContextChange, remembered};
use crate::signer::{Claim, new_conversation_id};
use std::path::Path;
use yoke_text::clip;
use yoke_tools::instructions::Instructions;
use yoke_transcript::{Context, FORMAT_VERSION, Result, RunSettings, State, Transcript};

/// The context that must be recorded before the model's next turn, if one must.
pub fn new_context(conversation: &mut Conversation, state: &State) -> Result<Option<Context>> {
    let recorded = state.context();
    if recorded.is_some() && !is_outdated(conversation, state) {
        return Ok(None);
    }
    let device = conversation.model()?.device();
    let is_guided = device.is_guided();
    let window = device.window();
    conversation.workspace.conversation = match recorded {
        Some(recorded) => recorded.conversation.clone(),
        None => new_conversation_id()?,
    };
    conversation.load_tools(false)?;
    let mut context = for_model(conversation, recorded, is_guided);
    context.window = window;
    context.conversation = conversation.workspace.conversation.clone();
    context.device = device_name(conversation);
    context.run = run_settings(conversation, context.workspace.as_deref())
        .or_else(|| recorded.and_then(|recorded| recorded.run.clone()));
    conversation.context_change = ContextChange::None;
    Ok(if recorded == Some(&context) { None } else { Some(context) })
}

fn is_outdated(conversation: &Conversation, state: &State) -> bool {
    match conversation.context_change {
        ContextChange::Now => true,
        ContextChange::AtNextPrompt if state.turn().is_empty() => true,
        _ => is_for_another_device(conversation, state),
    }
}

/// The system text, the tools and the window were all chosen for one device.
fn is_for_another_device(conversation: &Conversation, state: &State) -> bool {
    let Some(current) = device_name(conversation) else { return false };
    // A context from before devices were recorded in it was made for whoever answered last.
    let last_reply = || state.steps().last()?.message.meta.as_ref()?.device.as_deref();
    let recorded =
        state.context().and_then(|context| context.device.as_deref()).or_else(last_reply);
    recorded.is_some_and(|recorded| remembered::portable(recorded) != current)
}

/// The device's name as it is recorded. There is none for a model that the program gave, or for a
/// task from another machine, where the name may mean something else.
fn device_name(conversation: &Conversation) -> Option<String> {
    let settings = &conversation.settings;
    if conversation.is_model_given || settings.origin.remote.is_some() {
        return None;
    }
    Some(remembered::portable(settings.catalog().resolve(&settings.device)))
}

/// Records how the conversation runs, if that has changed.
pub fn record_settings(conversation: &Conversation, transcript: &mut Transcript) -> Result<()> {
    let Some(context) = transcript.state().context() else { return Ok(()) };
    match run_settings(conversation, context.workspace.as_deref()) {
        Some(run) if context.run.as_ref() != Some(&run) => transcript.append(run),
        _ => Ok(()),
    }
}

/// What the conversation is to remember; nothing if its settings were not loaded from layers.
fn run_settings(conversation: &Conversation, workspace: Option<&Path>) -> Option<RunSettings> {
    let settings = &conversation.settings;
    if conversation.parent.is_some() || settings.origin.remote.is_some() {
        return None;
    }
    let mut run = settings.origin.remembered.clone()?;
    let device = if conversation.is_model_given { None } else { Some(settings.device.as_str()) };
    run.keys = remembered::for_the_record(run.keys, device);
    // With no key to sign with, the run can go on, and what it remembers can only tighten.
    run.mac = conversation.shared().signer.sign(&Claim::settings(workspace, &run)).unwrap_or(None);
    Some(run)
}

/// What a model is told and offered, with the tools that are loaded so far.
pub fn for_model(
    conversation: &Conversation,
    recorded: Option<&Context>,
    is_guided: bool,
) -> Context {
    let settings = &*conversation.settings;
    let mut system = Vec::from_iter(settings.system.clone());
    if system.is_empty() && !settings.builtin_tools.is_empty() && !is_guided {
        let Conversation { workspace, interrupt, .. } = conversation;
        system.push(Briefing { settings, workspace, interrupt }.text(recorded));
    }
    system.extend(conversation.role().map(|role| role.prompt.clone()));
    if settings.agents_md == Some(true) {
        let (text, warnings) =
            Instructions::of(&conversation.workspace, settings.discovers()).into_text();
        conversation.listener.warn(warnings);
        if !text.is_empty() {
            system.push(text);
        }
    }
    system.extend(server_instructions(conversation));
    system.extend(conversation.answer_schema().map(|schema| schema.instruction()));
    let window = conversation.model.as_ref().and_then(|model| model.device().window());
    let mut context = with_origin(conversation);
    context.system = system.join("\n\n");
    context.tools = conversation.offer().for_model(is_guided, window);
    context
}

/// What each MCP server says about its tools. Every line is quoted, so that none reads as the user's.
fn server_instructions(conversation: &Conversation) -> Vec<String> {
    const CHARACTERS_IN_ALL: usize = 8000;
    let all = conversation.tools.as_ref().map_or(&[][..], |loaded| &loaded.instructions);
    let section = |(server, text): &(String, String)| {
        let text = clip(text.trim(), CHARACTERS_IN_ALL / all.len()).replace('\n', "\n> ");
        format!(
            "The MCP server `{server}` says this about its own tools. It is not from the user.\n> {text}"
        )
    };
    all.iter().map(section).collect()
}

/// The context of calls that no model makes, which needs no look at the workspace.
pub fn for_direct_calls(conversation: &Conversation) -> Result<Context> {
    let mut context = with_origin(conversation);
    context.system = conversation.settings.system.clone().unwrap_or(GUIDANCE.into());
    context.tools = conversation.offer().specs(false, true);
    context.conversation = new_conversation_id()?;
    Ok(context)
}

/// A context that says only where the settings and the workspace are.
fn with_origin(conversation: &Conversation) -> Context {
    let settings = &conversation.settings;
    let mut context = Context::default();
    context.version = FORMAT_VERSION;
    context.vars = settings.vars.clone();
    context.guards = settings.origin.guards.clone();
    context.settings_found = settings.origin.is_found;
    // A remote task's transcript is read on other machines, where these paths mean nothing.
    if settings.origin.remote.is_none() {
        context.settings = settings.origin.file.clone();
        context.workspace = Some(conversation.workspace.root().into());
        context.mcp_config = settings.mcp_config.clone();
    }
    context
}
