//! Makes an async function of a program, as a REPL does: its top-level variables become globals,
//! which may be declared again, and its last expression is returned.

use oxc_ast::ast::{Program, Statement, VariableDeclaration};
use oxc_span::Span;

/// A variable with one of these names stays local. As a global it would replace the built-in for
/// every later script.
const RESERVED: [&str; 9] =
    ["tools", "console", "globalThis", "JSON", "Date", "Math", "Object", "Promise", "setTimeout"];

#[derive(Debug, Clone, Default)]
pub struct Rewritten {
    pub code: String,
    pub variables: Vec<String>,
    /// The line, column and length of each text that was put in.
    insertions: Vec<(u32, u32, u32)>,
}

impl Rewritten {
    /// Maps a line and column of `code`, counted from 1, to the position before the rewriting,
    /// counted from 0.
    pub fn generated_position(&self, line: u32, column: u32) -> Option<(u32, u32)> {
        let line = line.checked_sub(2)?;
        let mut column = column.saturating_sub(1);
        for &(_, at, length) in self.insertions.iter().filter(|insertion| insertion.0 == line) {
            column -= length.min(column.saturating_sub(at));
        }
        Some((line, column))
    }
}

struct Edits {
    text: String,
    insertions: Vec<(u32, String)>,
    variables: Vec<String>,
}

pub fn as_function(program: &Program<'_>, text: &str) -> Rewritten {
    let mut edits = Edits { text: text.into(), insertions: Vec::new(), variables: Vec::new() };
    let mut hoisted = String::new();
    for statement in &program.body {
        match statement {
            Statement::VariableDeclaration(declaration) => edits.assign(declaration),
            Statement::FunctionDeclaration(function) => {
                for name in edits.declare(function.id.iter().map(|id| id.name.to_string())) {
                    hoisted += &format!("globalThis.{name} = {name};");
                }
            }
            Statement::ClassDeclaration(class) => {
                for name in edits.declare(class.id.iter().map(|id| id.name.to_string())) {
                    edits.wrap(class.span, &format!("{name} = "), ";");
                }
            }
            _ => {}
        }
    }
    let last = program.body.iter().rfind(|line| !matches!(line, Statement::EmptyStatement(_)));
    match (last, program.directives.last()) {
        (Some(last), _) => edits.return_last_value(last),
        (None, Some(text)) => edits.wrap(text.expression.span, "return ", ""),
        (None, None) => {}
    }
    edits.finish(&hoisted)
}

impl Edits {
    fn wrap(&mut self, span: Span, before: &str, after: &str) {
        self.insertions.extend([(span.start, before.into()), (span.end, after.into())]);
    }

    /// Makes the names global and returns them. If any is reserved, all stay local and none is
    /// returned.
    fn declare(&mut self, names: impl Iterator<Item = String>) -> Vec<String> {
        let names: Vec<String> = names.collect();
        if names.iter().any(|name| RESERVED.contains(&name.as_str())) {
            return Vec::new();
        }
        self.variables.extend(names.clone());
        names
    }

    /// `const a = 1, {b} = c` becomes `(a = 1, {b} = c)`.
    fn assign(&mut self, declaration: &VariableDeclaration<'_>) {
        let parts = &declaration.declarations;
        let names = parts.iter().flat_map(|part| part.id.get_binding_identifiers());
        let (Some(first), Some(last)) = (parts.first(), parts.last()) else { return };
        if declaration.kind.is_using()
            || self.declare(names.map(|id| id.name.to_string())).is_empty()
        {
            return;
        }
        let keyword = declaration.span.start as usize..first.span.start as usize;
        self.text.replace_range(keyword.clone(), &" ".repeat(keyword.len()));
        for part in parts.iter().filter(|part| part.init.is_none() && !declaration.kind.is_var()) {
            self.insertions.push((part.span.end, " = undefined".into()));
        }
        self.wrap(Span::new(first.span.start, last.span.end), "(", ")");
    }

    fn return_last_value(&mut self, statement: &Statement<'_>) {
        let lasts: Vec<&Statement<'_>> = match statement {
            Statement::ExpressionStatement(last) => {
                let span = last.span;
                let end = span.end - u32::from(self.text[..span.end as usize].ends_with(';'));
                return self.wrap(Span::new(span.start, end), "return await (", ")");
            }
            Statement::BlockStatement(block) => Vec::from_iter(block.body.last()),
            Statement::IfStatement(choice) => {
                [&choice.consequent].into_iter().chain(&choice.alternate).collect()
            }
            Statement::TryStatement(attempt) => {
                let handler = attempt.handler.as_ref().and_then(|handler| handler.body.body.last());
                attempt.block.body.last().into_iter().chain(handler).collect()
            }
            _ => Vec::new(),
        };
        lasts.into_iter().for_each(|last| self.return_last_value(last));
    }

    fn finish(mut self, hoisted: &str) -> Rewritten {
        self.insertions.sort_by_key(|insertion| insertion.0);
        let globals: String = self.variables.iter().map(|name| format!("var {name};")).collect();
        let mut code = format!("{globals}(async () => {{{hoisted}\n");
        let mut insertions = Vec::new();
        let mut from = 0;
        let mut line = 0;
        let mut line_start = 0;
        for (offset, text) in &self.insertions {
            let piece = &self.text[from..*offset as usize];
            line += piece.matches('\n').count() as u32;
            line_start = piece.rfind('\n').map_or(line_start, |end| from + end + 1);
            from = *offset as usize;
            insertions.push((line, (from - line_start) as u32, text.len() as u32));
            code.extend([piece, text]);
        }
        code.extend([&self.text[from..], "\n})"]);
        Rewritten { code, variables: self.variables, insertions }
    }
}
