//! What `/help` says, which is also what completes.

pub const COMMANDS: [(&str, &str); 11] = [
    ("/device [DRIVER/MODEL]", "show or change the model"),
    ("/autonomy [LEVEL]", "suggest, approve, limit or alone"),
    ("/continue", "go on after a stop or a question"),
    ("/compact", "summarise all but the recent steps"),
    ("/diff", "show what the last turn changed"),
    ("/undo", "put those files back; again to redo"),
    ("/fork [STEP]", "go on in a copy, whole or up to a step"),
    ("/resume [NUMBER]", "list this folder's conversations, or open one"),
    ("/new", "start a new conversation"),
    ("/help", "show this"),
    ("/quit", "leave; so does Ctrl-D"),
];
pub const KEYS: &str = "@FILE adds a file or a picture. !COMMAND runs it, and the model sees its output.\n\
    Alt-Enter, or \\ at the end, starts a new line. During a turn, Enter steers it, and Esc or Ctrl-C stops it.";

/// The command and its argument, unless the line is a message. `/etc/hosts is…` is a message.
pub fn as_command(line: &str) -> Option<(&str, &str)> {
    let (name, argument) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let is_command = name.strip_prefix('/')?.chars().all(char::is_alphabetic);
    if is_command { Some((name, argument.trim())) } else { None }
}
