//! The built-in commands. This is what `/help` says, what completes, and what editors are told.

/// What a built-in command does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Action {
    Plan,
    Approve,
    Deny,
    Continue,
    Diff,
    Undo,
    Rewind,
    Output,
    Todo,
    Review,
    Init,
    Model,
    Autonomy,
    Permissions,
    Mcp,
    Trust,
    Context,
    Compact,
    Clear,
    Resume,
    Fork,
    Help,
    Quit,
}

pub struct Builtin {
    pub action: Action,
    /// Its name, and then others that mean the same.
    pub names: &'static [&'static str],
    pub argument: &'static str,
    pub about: &'static str,
}

const fn builtin(
    action: Action,
    names: &'static [&'static str],
    argument: &'static str,
    about: &'static str,
) -> Builtin {
    Builtin { action, names, argument, about }
}

pub const BUILTINS: &[Builtin] = &[
    builtin(Action::Plan, &["plan"], "[TASK]", "plan mode on or off"),
    builtin(Action::Approve, &["approve"], "", "accept the plan, or a waiting call"),
    builtin(Action::Deny, &["deny"], "[REASON]", "turn that down"),
    builtin(Action::Continue, &["continue"], "", "go on after a stop or a question"),
    builtin(Action::Diff, &["diff"], "", "show what the last turn changed"),
    builtin(Action::Undo, &["undo"], "", "put those files back; again to redo"),
    builtin(Action::Rewind, &["rewind"], "[NUMBER]", "go back to an earlier prompt"),
    builtin(Action::Output, &["output"], "", "show the last results in full"),
    builtin(Action::Todo, &["todo", "todos"], "", "show the model's to-do list"),
    builtin(Action::Review, &["review"], "[WHAT]", "have the changes reviewed"),
    builtin(Action::Init, &["init"], "", "have AGENTS.md written"),
    builtin(Action::Model, &["model", "device", "models"], "[DEVICE]", "show or change the model"),
    builtin(Action::Autonomy, &["autonomy"], "[LEVEL]", "suggest, approve, limit or alone"),
    builtin(Action::Permissions, &["permissions", "approvals"], "", "show what runs unasked"),
    builtin(Action::Mcp, &["mcp"], "", "show the MCP servers"),
    builtin(Action::Trust, &["trust"], "", "accept this project's programs"),
    builtin(
        Action::Context,
        &["context", "cost", "status", "usage"],
        "",
        "show what fills the window",
    ),
    builtin(Action::Compact, &["compact"], "", "summarise all but the recent steps"),
    builtin(Action::Clear, &["clear", "new"], "", "start a new conversation"),
    builtin(Action::Resume, &["resume", "sessions"], "[WORDS]", "open an earlier conversation"),
    builtin(Action::Fork, &["fork"], "[STEP]", "go on in a copy"),
    builtin(Action::Help, &["help"], "", "show this"),
    builtin(Action::Quit, &["quit", "exit"], "", "leave; so does Ctrl-D"),
];

impl Action {
    /// Whether it is only a stock prompt, so that a command of the user's with its name replaces it.
    pub fn is_prompt(self) -> bool {
        matches!(self, Self::Init | Self::Review)
    }

    /// Whether it needs the chat's terminal. An editor has its own way to do these.
    pub fn needs_terminal(self) -> bool {
        matches!(self, Self::Resume | Self::Fork | Self::Trust | Self::Quit)
    }
}
