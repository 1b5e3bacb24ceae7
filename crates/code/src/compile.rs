//! From TypeScript to the JavaScript that runs, with a way back to the lines that were written.

use crate::rewrite::{self, Rewritten};
use oxc_allocator::Allocator;
use oxc_ast::ast::{CallExpression, Expression, Program, Statement};
use oxc_ast_visit::{Visit, walk};
use oxc_codegen::{Codegen, CodegenOptions, CommentOptions};
use oxc_parser::{ParseOptions, Parser};
use oxc_semantic::{Scoping, SemanticBuilder};
use oxc_span::{GetSpan, SourceType};
use oxc_transformer::{TransformOptions, Transformer};
use std::path::Path;

const MAX_BYTES: usize = 100_000;
const MAX_NESTING: usize = 1000;
/// The parser tries each `<` as the start of type arguments, and so reads the rest again for each.
const MAX_OPEN_ANGLES: usize = 200;
const MAX_OBJECT_GUESSES: usize = 50;

/// A script whose syntax is sound.
#[derive(Debug, Clone)]
pub struct Script {
    source: String,
    pub(crate) program: Rewritten,
    /// The line and column of each token as generated, and the line that it came from; all from 0.
    origins: Vec<(u32, u32, u32)>,
    calls: Vec<(Vec<String>, usize)>,
}

impl Script {
    /// Strips the types. An error names the line.
    pub fn compile(source: &str) -> Result<Self, String> {
        if source.len() > MAX_BYTES || is_nested_too_deep(source) {
            return Err(format!(
                "The script is over the limit of {MAX_BYTES} bytes, {MAX_NESTING} open brackets or {MAX_OPEN_ANGLES} open `<`. Put data in a file."
            ));
        }
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(crate::STACK_BYTES);
            let thread = thread.spawn_scoped(scope, || translate(&normalize(source)));
            thread
                .map_err(|cause| cause.to_string())?
                .join()
                .map_err(|_| "The compiler crashed.")?
        })
    }

    /// The text as it was written.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// The variables and types that it leaves for later scripts.
    pub fn variables(&self) -> &[String] {
        &self.program.variables
    }

    /// Each call on `tools` that is spelt out, such as `["github", "listIssues"]`, with its line.
    pub fn calls(&self) -> &[(Vec<String>, usize)] {
        &self.calls
    }

    /// A message with the number and the text of a line, counted from 1.
    pub fn at_line(&self, line: usize, message: &str) -> String {
        at_line(&self.source, line, message)
    }

    /// The line that was written, for a place in the running program; all from 1.
    pub(crate) fn written_line(&self, line: u32, column: u32) -> Option<usize> {
        let place = self.program.generated_position(line, column)?;
        let after = self.origins.partition_point(|&(line, column, _)| (line, column) <= place);
        let near = self.origins[after.saturating_sub(1)..].iter();
        near.take(2).find(|origin| origin.0 == place.0).map(|origin| origin.2 as usize + 1)
    }
}

fn is_nested_too_deep(source: &str) -> bool {
    // For each open bracket, how many `<` were open before it.
    let mut brackets = Vec::new();
    let mut angles = 0;
    for byte in source.bytes() {
        let outer = brackets.last().copied().unwrap_or(0);
        match byte {
            b'(' | b'[' | b'{' => brackets.push(angles),
            b')' | b']' | b'}' => angles = brackets.pop().unwrap_or(0),
            b'<' => angles += 1,
            b'>' if angles > outer => angles -= 1,
            b';' => angles = outer,
            _ => {}
        }
        if brackets.len() > MAX_NESTING || angles > MAX_OPEN_ANGLES {
            return true;
        }
    }
    false
}

fn at_line(source: &str, line: usize, message: &str) -> String {
    let text = source.lines().nth(line.saturating_sub(1)).unwrap_or_default().trim();
    format!("line {line}: {message}\n  {line} | {}", text.chars().take(200).collect::<String>())
}

fn line_of(source: &str, offset: usize) -> usize {
    1 + source.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}

/// The script without a Markdown fence or `#!` line, and with a last `{…}` as an object if it can
/// be one, as in a REPL. Every line keeps its number.
fn normalize(source: &str) -> String {
    let fenced = source.trim().strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    let source = match fenced.and_then(|rest| rest.split_once('\n')) {
        Some((_, code)) => format!("\n{code}"),
        None => source.strip_prefix("#!").map_or_else(|| source.into(), |rest| format!("//{rest}")),
    };
    let body = source.trim_end().trim_end_matches(';');
    let parses = |text: &str| {
        let options =
            ParseOptions { allow_return_outside_function: true, ..ParseOptions::default() };
        let allocator = Allocator::default();
        let parser = Parser::new(&allocator, text, SourceType::ts().with_module(true));
        let parsed = parser.with_options(options).parse();
        parsed.diagnostics.iter().next().is_none()
    };
    let starts_statement = |&(before, _): &(&str, &str)| {
        before.trim_end_matches([' ', '\t']).chars().next_back().is_none_or(|c| ";\n".contains(c))
    };
    let object = body
        .rmatch_indices('{')
        .map(|(start, _)| body.split_at(start))
        .filter(starts_statement)
        .take(if body.ends_with('}') { MAX_OBJECT_GUESSES } else { 0 })
        .find(|(before, last)| *last != "{}" && parses(&format!("({last})")) && parses(before));
    object.map_or_else(|| source.clone(), |(before, last)| format!("{before};({last})"))
}

fn translate(source: &str) -> Result<Script, String> {
    // This is a macro because the type of the diagnostics belongs to a crate that is not a direct
    // dependency, so a function could not name it.
    macro_rules! fail_on {
        ($diagnostics:expr) => {
            if let Some(fault) = $diagnostics.iter().next() {
                let offset = fault.labels.iter().map(|label| label.offset() as usize).max();
                let message = format!("SyntaxError: {}", fault.message);
                return Err(at_line(source, line_of(source, offset.unwrap_or(0)), &message));
            }
        };
    }
    let allocator = Allocator::default();
    let options = ParseOptions { allow_return_outside_function: true, ..ParseOptions::default() };
    let parse = |text, kind| Parser::new(&allocator, text, kind).with_options(options).parse();
    let parsed = parse(source, SourceType::ts().with_module(true));
    fail_on!(parsed.diagnostics);
    let mut program = parsed.program;
    if let Some(statement) = program.body.iter().find(|line| line.is_module_declaration()) {
        let message = "A script cannot import or export. Reach the world through `tools`.";
        return Err(at_line(source, line_of(source, statement.span().start as usize), message));
    }
    let types = Vec::from_iter(program.body.iter().filter_map(|statement| match statement {
        Statement::TSInterfaceDeclaration(declared) => Some(declared.id.name.to_string()),
        Statement::TSTypeAliasDeclaration(declared) => Some(declared.id.name.to_string()),
        _ => None,
    }));
    let built = SemanticBuilder::new().with_check_syntax_error(true).with_enum_eval(true);
    let built = built.build(&program);
    fail_on!(built.diagnostics);
    let scoping = built.semantic.into_scoping();
    let calls = tool_calls(&program, &scoping, source);
    let transformer = Transformer::new(&allocator, Path::new("a.ts"), &TransformOptions::default());
    let transformed = transformer.build_with_scoping(scoping, &mut program);
    fail_on!(transformed.diagnostics);
    let printing = CodegenOptions {
        source_map_path: Some("a.ts".into()),
        comments: CommentOptions::disabled(),
        ..CodegenOptions::default()
    };
    let generated = Codegen::new().with_options(printing).build(&program);
    let tokens = generated.map.iter().flat_map(|map| map.get_tokens());
    let origins =
        tokens.map(|token| (token.get_dst_line(), token.get_dst_col(), token.get_src_line()));
    let plain = parse(&generated.code, SourceType::mjs()).program;
    let mut program = rewrite::as_function(&plain, &generated.code);
    program.variables.extend(types);
    Ok(Script { source: source.into(), program, origins: origins.collect(), calls })
}

fn tool_calls(program: &Program<'_>, scoping: &Scoping, source: &str) -> Vec<(Vec<String>, usize)> {
    let mut finder = Finder { scoping, found: Vec::new() };
    finder.visit_program(program);
    finder.found.into_iter().map(|(path, offset)| (path, line_of(source, offset))).collect()
}

struct Finder<'s> {
    scoping: &'s Scoping,
    found: Vec<(Vec<String>, usize)>,
}

impl Finder<'_> {
    fn path(&self, expression: &Expression<'_>) -> Option<Vec<String>> {
        if let Expression::Identifier(name) = expression.get_inner_expression() {
            let is_global = self.scoping.get_reference(name.reference_id()).symbol_id().is_none();
            let is_tools = name.name.as_str() == "tools" && is_global;
            return if is_tools { Some(Vec::new()) } else { None };
        }
        let member = expression.get_inner_expression().as_member_expression()?;
        let mut path = self.path(member.object())?;
        path.push(member.static_property_name()?.to_string());
        Some(path)
    }
}

impl<'a> Visit<'a> for Finder<'_> {
    fn visit_call_expression(&mut self, call: &CallExpression<'a>) {
        self.found.extend(self.path(&call.callee).map(|path| (path, call.span.start as usize)));
        walk::walk_call_expression(self, call);
    }
}
