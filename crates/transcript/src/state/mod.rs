//! Everything that can be known from the records, kept up to date one record at a time.

mod events;
mod hook_progress;
mod hooks;
mod planning;

use crate::repeat::Repeats;
use crate::view::View;
use crate::{
    Call, Checkpoint, Context, Decision, HostDecision, Message, Meta, Outcome, Record, Result,
    Role, SeenFile, Step, Stop, Verdict, read_records,
};
use serde::Serialize;
use serde_json::{Map, Value};
use std::collections::HashMap;
use std::io::BufRead;
use std::sync::Arc;

/// The model is warned when it has made the same call, with the same result, this often.
const WARN_AT_REPEAT: usize = 3;

/// What has been used of the budget.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Used {
    /// Model turns since the last prompt.
    pub steps: u64,
    /// Calls allowed since the last prompt.
    pub tool_calls: u64,
    /// Recorded time of the model and the tools since the last prompt.
    pub seconds: f64,
    /// Tokens read and written in the whole file.
    pub tokens: u64,
    /// What the model cost in the whole file, in US dollars.
    pub cost: f64,
    /// What the tools spent in the whole file.
    pub spend: f64,
}

/// The state of a conversation, derived from its records alone.
#[derive(Debug, Clone, Default)]
pub struct State {
    view: View,
    steps: Vec<Step>,
    /// How many steps came before the last prompt.
    steps_before_turn: usize,
    /// The last prompt, and its message number.
    prompt: Option<(Arc<Message>, usize)>,
    /// What the user has said, each with its number, whether it is cut or not.
    user_messages: Vec<(usize, Arc<Message>)>,
    seen_files: HashMap<String, SeenFile>,
    last_role: Option<Role>,
    context: Option<Context>,
    stop: Option<Stop>,
    used: Used,
    repeats: Repeats,
    invalid_streak: usize,
    memory: Map<String, Value>,
    checkpoints: Vec<Checkpoint>,
    verdicts: Vec<Verdict>,
    /// Steps whose approval stands for later calls too.
    standing_approvals: Vec<(usize, usize)>,
    /// The calls during which a host was decided on.
    calls_with_hosts: Vec<(usize, usize)>,
    window: Option<u64>,
    overflows: usize,
    /// How many messages there were at the latest cut.
    last_cut: usize,
    torn_lines: Vec<usize>,
    hooks: hook_progress::HookProgress,
    planning: planning::Planning,
}

impl State {
    /// Derives the state of a whole transcript.
    pub fn read(input: impl BufRead) -> Result<Self> {
        let mut state = Self::default();
        state.load(input).map(|()| state)
    }

    /// Parses on this thread and applies on another, which nearly halves the time for a large file.
    pub(crate) fn load(&mut self, input: impl BufRead) -> Result<()> {
        const BATCH: usize = 1024;
        let (sender, batches) = std::sync::mpsc::sync_channel::<Vec<Record>>(4);
        let mut batch = Vec::new();
        let state = &mut *self;
        let torn = std::thread::scope(|scope| {
            // A small file never starts the thread.
            let mut worker =
                Some(move || batches.iter().flatten().for_each(|record| state.apply(&record)));
            let sender = sender;
            read_records(input, |record| {
                batch.push(record);
                if batch.len() == BATCH {
                    worker.take().map(|worker| scope.spawn(worker));
                    let _ = sender.send(std::mem::take(&mut batch));
                }
            })
        })?;
        batch.iter().for_each(|record| self.apply(record));
        self.torn_lines = torn;
        Ok(())
    }

    /// Takes in the next record.
    pub fn apply(&mut self, record: &Record) {
        match record {
            Record::Message(message) => self.apply_message(message),
            Record::Event(event) => self.apply_event(event),
            Record::Other(_) => {}
        }
    }

    fn apply_message(&mut self, message: &Arc<Message>) {
        if message.role == Role::System {
            // Many servers take system text only at the start, so a later note of ours reads as the user's.
            let is_note = message.meta.as_ref().is_some_and(|meta| meta.source.is_some());
            return self.view.push(if is_note {
                Arc::new(Message { role: Role::User, ..(**message).clone() })
            } else {
                message.clone()
            });
        }
        self.last_role = Some(message.role);
        self.stop = None;
        if message.results().next().is_some() {
            self.view.push(message.clone());
            return self.take_results(message);
        }
        if let Some(step) = self.steps.last_mut().filter(|step| !step.closed) {
            step.closed = true;
            self.view.finish_abandoned(step);
        }
        if message.meta.as_ref().is_some_and(|meta| meta.reasoning_refused) {
            self.view.drop_reasoning();
        }
        if message.meta.as_ref().is_some_and(|meta| meta.pictures_refused) {
            self.view.drop_pictures();
        }
        self.view.push(message.clone());
        if message.is_prompt() || message.is_steering() {
            self.user_messages.push((self.view.len(), message.clone()));
            self.hooks.unchecked_prompts.push((self.view.len(), message.clone()));
        }
        if message.role == Role::Assistant {
            self.hooks.unchecked_prompts.clear();
            self.start_step(message);
        } else if message.is_prompt() {
            self.hooks.start_turn();
            self.planning.accepted = None;
            self.prompt = Some((message.clone(), self.view.len()));
            self.steps_before_turn = self.steps.len();
            self.used = Used { steps: 0, tool_calls: 0, seconds: 0.0, ..self.used };
            self.reset_guards();
        }
    }

    fn start_step(&mut self, message: &Arc<Message>) {
        let step = Step::new(self.steps.len() + 1, self.view.len(), message.clone());
        self.used.steps = self.used.steps.saturating_add(1);
        self.overflows = 0;
        self.charge(message.meta.as_deref());
        if step.closed {
            self.invalid_streak = if step.is_invalid() { self.invalid_streak + 1 } else { 0 };
            self.view.annotate(step.note.as_deref());
        }
        self.steps.push(step);
    }

    fn take_results(&mut self, message: &Message) {
        let Some(step) = self.steps.last_mut().filter(|step| !step.closed) else { return };
        let delivered = self.view.results_after(step.message_number);
        let matched = crate::view::match_results(&step.message, delivered);
        let complete = matched.iter().all(Option::is_some);
        for (index, (state, result)) in step.calls.iter_mut().zip(matched).enumerate() {
            if let (None, Some(result)) = (&state.outcome, result) {
                self.used.tool_calls =
                    self.used.tool_calls.saturating_add(state.decision.is_none().into());
                let content = result.content.clone();
                state.outcome = Some(Outcome::new(step.number, index, content, result.is_error));
            }
        }
        if !complete && message.content.iter().all(|part| part.function_result.is_some()) {
            return;
        }
        step.closed = true;
        self.invalid_streak = if step.is_invalid() { self.invalid_streak + 1 } else { 0 };
        self.repeats.observe(step);
        if self.repeats.count >= WARN_AT_REPEAT {
            step.note = Some(format!(
                "Warning: you have repeated this call {} times and got the same result. \
                 Do something else or give your final answer, or the run will be stopped.",
                self.repeats.count
            ));
            self.view.annotate(step.note.as_deref());
        }
        for (call, state) in step.every_call().filter(|(call, _)| call.name == "remember") {
            let arguments = call.arguments();
            let stored = state.outcome.as_ref().is_some_and(|outcome| !outcome.is_error);
            if let (true, Some(Value::String(key)), Some(value)) =
                (stored, arguments.get("key"), arguments.get("value"))
            {
                self.memory.insert(key.clone(), value.clone());
            }
        }
    }

    fn charge(&mut self, meta: Option<&Meta>) {
        let Some(meta) = meta else { return };
        if let Some(usage) = &meta.usage {
            let tokens = usage.input_tokens.saturating_add(usage.output_tokens);
            self.used.tokens = self.used.tokens.saturating_add(tokens);
        }
        self.used.cost += meta.cost.unwrap_or(0.0);
        self.used.seconds += meta.latency_ms.unwrap_or(0) as f64 / 1000.0;
    }

    /// Starts the counts that stop a stuck model from zero.
    fn reset_guards(&mut self) {
        self.repeats = Repeats::default();
        self.invalid_streak = 0;
        self.overflows = 0;
    }

    /// The text of the last prompt.
    pub fn goal(&self) -> Option<String> {
        self.prompt.as_ref().map(|(message, _)| message.text())
    }

    /// The message number of the last prompt.
    pub fn goal_number(&self) -> Option<usize> {
        self.prompt.as_ref().map(|(_, number)| *number)
    }

    /// The user's prompts and steering messages, each with its number, whether it is cut or not.
    pub fn user_messages(&self) -> &[(usize, Arc<Message>)] {
        &self.user_messages
    }

    /// A file as the model last read or wrote it, by the path that [`SeenFile`] has.
    pub fn seen_file(&self, path: &str) -> Option<&SeenFile> {
        self.seen_files.get(path)
    }

    /// Whether there is nothing yet for a model to answer.
    pub fn is_empty(&self) -> bool {
        self.last_role.is_none()
    }

    /// How many messages the file holds, cut or not.
    pub fn message_count(&self) -> usize {
        self.view.len()
    }

    /// Every step in the file, cut or not.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// The steps since the last prompt.
    pub fn turn(&self) -> &[Step] {
        &self.steps[self.steps_before_turn..]
    }

    /// The last step, if its results have not all gone to the model.
    pub fn open_step(&self) -> Option<&Step> {
        self.steps.last().filter(|step| !step.closed)
    }

    /// The calls that wait for a person, each with its question.
    pub fn waiting(&self) -> impl Iterator<Item = (&Call, &Decision)> {
        let calls = self.open_step().into_iter().flat_map(Step::every_call);
        calls
            .filter(|(_, progress)| progress.is_waiting())
            .filter_map(|(call, progress)| Some((call, progress.decision.as_deref()?)))
    }

    /// The final answer, if the model had the last word.
    pub fn answer(&self) -> Option<String> {
        let step = self.steps.last().filter(|step| step.is_answer())?;
        if self.last_role != Some(Role::Assistant) || self.is_cut(step) {
            return None;
        }
        Some(step.message.text())
    }

    /// Whether a cut has taken this step from the model's view.
    pub fn is_cut(&self, step: &Step) -> bool {
        !self.view.shows(step.message_number)
    }

    /// The latest context.
    pub fn context(&self) -> Option<&Context> {
        self.context.as_ref()
    }

    /// The recorded stop, unless something has cleared it.
    pub fn stop(&self) -> Option<&Stop> {
        self.stop.as_ref()
    }

    /// What has been used of the budget.
    pub fn used(&self) -> &Used {
        &self.used
    }

    /// How often the last step's calls were made with nothing new in between.
    pub fn repeats(&self) -> usize {
        self.repeats.count
    }

    /// How many proposals in a row were invalid.
    pub fn invalid_streak(&self) -> usize {
        self.invalid_streak
    }

    /// How many overflow errors came since the model last answered.
    pub fn overflows(&self) -> usize {
        self.overflows
    }

    /// The window that the latest compaction cut the view to fit.
    pub fn window(&self) -> Option<u64> {
        self.window
    }

    /// How many messages there were at the latest cut.
    pub fn last_cut(&self) -> usize {
        self.last_cut
    }

    /// The facts stored with `remember`.
    pub fn memory(&self) -> &Map<String, Value> {
        &self.memory
    }

    /// Every checkpoint, oldest first.
    pub fn checkpoints(&self) -> &[Checkpoint] {
        &self.checkpoints
    }

    /// Every verdict, oldest first.
    pub fn verdicts(&self) -> &[Verdict] {
        &self.verdicts
    }

    /// The step and index of each call that a person allowed "always". Verify them before use.
    pub fn standing_approvals(&self) -> &[(usize, usize)] {
        &self.standing_approvals
    }

    /// Each decision on a host, with its step and call. Verify one before it allows anything.
    pub fn host_decisions(&self) -> impl Iterator<Item = (&Step, &Call, &HostDecision)> {
        let calls = self.calls_with_hosts.iter().filter_map(|&(step, index)| {
            let step = self.steps.get(step.checked_sub(1)?)?;
            let (call, progress) = step.call(index)?;
            Some((step, call, progress.outcome.as_ref()?))
        });
        calls.flat_map(|(step, call, outcome)| {
            outcome.hosts.iter().map(move |host| (step, call, host))
        })
    }

    /// The lines that were skipped because a crash left them unfinished.
    pub fn torn_lines(&self) -> &[usize] {
        &self.torn_lines
    }

    /// What the model sees: the messages after cuts, with every call answered.
    pub fn view(&self) -> Vec<Arc<Message>> {
        crate::pair_up(self.view.numbered().map(|(_, message)| message))
    }

    /// The view before calls and results are paired up, each message with its number.
    pub fn numbered_view(&self) -> impl Iterator<Item = (usize, Arc<Message>)> {
        self.view.numbered()
    }
}
