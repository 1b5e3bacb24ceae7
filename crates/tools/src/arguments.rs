//! The names that models learnt for the built-in tools' arguments, from their vendors' own tools.

use serde_json::{Map, Value};

/// The arguments of a call, while other spellings are turned into yoke's.
pub struct Arguments<'a>(pub &'a mut Map<String, Value>);

impl<'a> Arguments<'a> {
    /// Nothing for what is no object, which the schema then refuses.
    pub fn of(arguments: &'a mut Value) -> Option<Self> {
        arguments.as_object_mut().map(Self)
    }

    /// Takes an argument out. Null counts as absent.
    pub fn take(&mut self, name: &str) -> Option<Value> {
        self.0.shift_remove(name).filter(|value| !value.is_null())
    }

    /// Sets `name` from `other`. Two different values could show one to a person and use the other.
    pub fn set(&mut self, name: &str, other: &str, value: Value) -> Result<(), String> {
        match self.0.insert(name.into(), value.clone()) {
            Some(given) if !given.is_null() && given != value => {
                Err(format!("`{other}` and `{name}` mean the same, and they differ; send only one"))
            }
            _ => Ok(()),
        }
    }

    /// Gives each argument that has another name yoke's name.
    pub fn rename(&mut self, names: &[(&str, &str)]) -> Result<(), String> {
        for (other, name) in names {
            if let Some(value) = self.take(other) {
                self.set(name, other, value)?;
            }
        }
        Ok(())
    }

    /// Drops arguments that change nothing about what a call does.
    pub fn ignore(&mut self, names: &[&str]) {
        for name in names {
            self.take(name);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::Toolbox;
    use serde_json::{Value, json};
    use yoke_transcript::Call;

    fn checked(tool: &str, arguments: &Value) -> Result<Value, String> {
        let mut tools = Toolbox::default();
        tools.add_builtin(tool).unwrap();
        tools.check(&Call::new("", tool, arguments.to_string())).map(|(_, arguments)| arguments)
    }

    #[test]
    fn the_vendors_names_become_ours() {
        let cases = [
            ("read", json!({"file_path": "f", "limit": "2"}), json!({"path": "f", "limit": 2})),
            (
                "read",
                json!({"file_path": "f", "start_line": 3, "end_line": 4}),
                json!({"path": "f", "offset": 3, "limit": 2}),
            ),
            (
                "write",
                json!({"file_path": "f", "path": "f", "content": ""}),
                json!({"path": "f", "content": ""}),
            ),
            (
                "edit",
                json!({"file_path": "f", "old_string": "a", "new_string": "b", "allow_multiple": "true", "instruction": "x"}),
                json!({"path": "f", "old": "a", "new": "b", "replace_all": true}),
            ),
            (
                "bash",
                json!({"command": "ls", "description": "List", "run_in_background": true, "timeout": 120_000}),
                json!({"command": "ls", "background": true, "timeout": 120.0}),
            ),
            (
                "bash",
                json!({"command": "ls", "timeout": 7200}),
                json!({"command": "ls", "timeout": 7200}),
            ),
            (
                "bash",
                json!({"cmd": "ls", "workdir": "a b", "timeout_ms": 500}),
                json!({"command": "cd 'a b' || exit\nls", "timeout": 0.5}),
            ),
            ("apply_patch", json!({"patch": "p"}), json!({"input": "p"})),
        ];
        for (tool, sent, expected) in cases {
            assert_eq!(checked(tool, &sent), Ok(expected));
        }
    }

    #[test]
    fn two_names_with_two_values_are_refused() {
        let fault =
            checked("write", &json!({"path": "a", "file_path": "b", "content": ""})).unwrap_err();
        assert!(fault.contains("`file_path` and `path`"), "{fault}");
    }
}
