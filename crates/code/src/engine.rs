//! QuickJS itself. It lives on the session's thread.

use crate::clock::Clock;
use crate::compile::Script;
use crate::memory::Metered;
use crate::protocol::{Ending, Limits, Request};
use rquickjs::context::EvalOptions;
use rquickjs::{Context, Ctx, Function, Object, Persistent, Runtime, Value};
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

const MAX_REQUESTS: usize = 10_000;
const JS_STACK_BYTES: usize = 4 << 20;
/// QuickJS's own limit raises an error that a script can catch. It lies far enough past ours that
/// the interrupt handler, which runs every 10,000 calls, sees the depth first.
const HARD_STACK_BYTES: usize = 16 << 20;
const STACK_OVERFLOW: &str = "Maximum call stack size exceeded";

/// What the session can still reach while the engine is busy.
#[derive(Default)]
pub struct Shared {
    pub halted: AtomicBool,
    out_of_memory: Arc<AtomicBool>,
    exchange: Mutex<Exchange>,
}

#[derive(Default)]
pub struct Exchange {
    pub clock: Clock,
    pub log: String,
    pub requests: Vec<Request>,
    /// The calls that have no result yet. A script is not over before they are.
    open_calls: BTreeSet<usize>,
    open_timers: BTreeSet<usize>,
    bytes_left: usize,
    exceeded_limit: Option<&'static str>,
}

impl Shared {
    pub fn exchange(&self) -> MutexGuard<'_, Exchange> {
        self.exchange.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn must_halt(&self) -> bool {
        self.halted.load(Ordering::Relaxed) || self.out_of_memory.load(Ordering::Relaxed)
    }

    /// Has `add` record a request or a log line of this size, or halts the script if that would
    /// pass a limit.
    fn emit(&self, id: usize, bytes: usize, add: impl FnOnce(&mut Exchange)) {
        let mut exchange = self.exchange();
        match exchange.bytes_left.checked_sub(bytes) {
            _ if self.must_halt() => return,
            _ if id >= MAX_REQUESTS => {
                exchange.exceeded_limit = Some("its limit of 10,000 calls and timers")
            }
            None => exchange.exceeded_limit = Some("its output limit"),
            Some(left) => {
                exchange.bytes_left = left;
                return add(&mut exchange);
            }
        }
        self.halted.store(true, Ordering::Relaxed);
    }
}

fn stack_address() -> usize {
    let mark = 0_u8;
    std::ptr::from_ref(std::hint::black_box(&mark)).addr()
}

type Rejections = Rc<RefCell<Vec<(Persistent<Value<'static>>, Persistent<Value<'static>>)>>>;

pub struct Engine {
    // Values must be dropped before the runtime that owns them.
    controls: Persistent<Object<'static>>,
    /// Each rejected promise that nothing handles, with its reason.
    rejections: Rejections,
    context: Context,
    shared: Arc<Shared>,
    limits: Limits,
    scripts_run: usize,
    script: Option<Script>,
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.rejections.take();
    }
}

impl Engine {
    pub fn new(
        limits: Limits,
        paths: Vec<Vec<String>>,
        shared: Arc<Shared>,
    ) -> rquickjs::Result<Self> {
        let meter = Metered::new(limits.memory_bytes.max(1 << 20), shared.out_of_memory.clone());
        let runtime = Runtime::new_with_alloc(meter)?;
        runtime.set_max_stack_size(HARD_STACK_BYTES);
        let watched = shared.clone();
        let top = stack_address();
        runtime.set_interrupt_handler(Some(Box::new(move || {
            if top.abs_diff(stack_address()) > JS_STACK_BYTES {
                watched.exchange().exceeded_limit = Some("its stack limit");
                watched.halted.store(true, Ordering::Relaxed);
            }
            watched.must_halt()
        })));
        let rejections = Rejections::default();
        let noted = rejections.clone();
        runtime.set_host_promise_rejection_tracker(Some(Box::new(
            move |ctx, promise, reason, is_handled| {
                let promise = Persistent::save(&ctx, promise);
                let mut noted = noted.borrow_mut();
                noted.retain(|(known, _)| *known != promise);
                if !is_handled && noted.len() < 100 {
                    noted.push((promise, Persistent::save(&ctx, reason)));
                }
            },
        )));
        let context = Context::full(&runtime)?;
        let controls = context.with(|ctx| {
            install(&ctx, paths, &shared).map(|controls| Persistent::save(&ctx, controls))
        })?;
        Ok(Self { controls, rejections, context, shared, limits, scripts_run: 0, script: None })
    }

    pub fn start(&mut self, script: Script, seed: u32) -> Option<Ending> {
        let mut exchange = self.shared.exchange();
        let clock = std::mem::take(&mut exchange.clock);
        *exchange = Exchange { clock, bytes_left: self.limits.output_bytes, ..Exchange::default() };
        drop(exchange);
        self.rejections.take();
        self.scripts_run += 1;
        let mut options = EvalOptions::default();
        options.strict = false;
        options.filename = Some(self.file_name());
        let code = self.script.insert(script).program.code.clone();
        self.advance(|ctx, controls| {
            let program: Function<'_> = ctx.eval_with_options(code, options)?;
            controls.get::<_, Function<'_>>("start")?.call((program, seed))
        })
    }

    pub fn resume(&mut self, id: usize, result: Result<String, String>) -> Option<Ending> {
        let mut exchange = self.shared.exchange();
        exchange.open_calls.remove(&id);
        exchange.open_timers.remove(&id);
        drop(exchange);
        let is_ok = result.is_ok();
        let text = result.unwrap_or_else(|message| message);
        self.advance(|_, controls| {
            controls.get::<_, Function<'_>>("resume")?.call((id, is_ok, text))
        })
    }

    fn file_name(&self) -> String {
        format!("script-{}", self.scripts_run)
    }

    /// Runs `entry` and all that follows from it, and says whether the script is over.
    fn advance(
        &self,
        entry: impl for<'js> FnOnce(&Ctx<'js>, &Object<'js>) -> rquickjs::Result<()>,
    ) -> Option<Ending> {
        let thrown = self.context.with(|ctx| {
            let entered =
                self.controls.clone().restore(&ctx).and_then(|controls| entry(&ctx, &controls));
            let thrown = entered.err().map(|_| Persistent::save(&ctx, ctx.catch()));
            while !self.shared.must_halt() && ctx.drain_jobs().is_err() {}
            thrown
        });
        let outcome = self.context.with(|ctx| -> rquickjs::Result<Vec<String>> {
            let controls = self.controls.clone().restore(&ctx)?;
            let describe: Function<'_> = controls.get("describe")?;
            let threw = |error| {
                let words: Vec<String> = describe.call((error,))?;
                Ok([vec!["threw".into()], words].concat())
            };
            let outcome: Vec<String> = controls.get::<_, Function<'_>>("outcome")?.call(())?;
            let is_over = outcome.first().is_some_and(|word| word == "returned")
                && self.shared.exchange().open_calls.is_empty();
            // A script that returns although a call it never awaited has failed must not count as
            // a success, so the first unhandled rejection is reported as if it had been thrown.
            let mut error = thrown;
            if error.is_none() && is_over {
                error = self.rejections.borrow().first().map(|(_, reason)| reason.clone());
            }
            match error {
                Some(error) => threw(error.restore(&ctx)?),
                None => Ok(outcome),
            }
        });
        self.ending(&outcome.unwrap_or_else(|cause| vec!["failed".into(), cause.to_string()]))
    }

    fn ending(&self, outcome: &[String]) -> Option<Ending> {
        let exchange = self.shared.exchange();
        let killed = |limit: &str| Some(Ending::Killed(format!("The script passed {limit}.")));
        if self.shared.out_of_memory.load(Ordering::Relaxed) {
            return killed(&format!("its memory limit of {} MiB", self.limits.memory_bytes >> 20));
        } else if let Some(limit) = exchange.exceeded_limit {
            return killed(limit);
        } else if self.shared.must_halt() {
            return Some(Ending::Stopped);
        }
        let outcome: Vec<&str> = outcome.iter().map(String::as_str).collect();
        match outcome[..] {
            ["threw", message, stack] if message.contains(STACK_OVERFLOW) => {
                Some(Ending::Killed(self.locate("The script passed its stack limit.", stack)))
            }
            ["threw", message, stack] => Some(Ending::Threw(self.locate(message, stack))),
            ["failed", cause] => Some(Ending::Killed(format!("The interpreter failed: {cause}"))),
            _ if !exchange.open_calls.is_empty() => None,
            ["returned", value] if value.len() > exchange.bytes_left => killed("its output limit"),
            ["returned", ref value @ ..] => {
                Some(Ending::Returned(value.first().map(|value| value.to_string())))
            }
            _ if !exchange.open_timers.is_empty() => None,
            _ => Some(Ending::Killed(
                "The script waits for a promise that nothing can settle, so it would run out of time.".into(),
            )),
        }
    }

    /// The message with the innermost line of this script that the stack has.
    fn locate(&self, message: &str, stack: &str) -> String {
        let located = self.script.as_ref().and_then(|script| {
            let line = stack.split(&format!("{}:", self.file_name())).skip(1).find_map(|rest| {
                let mut numbers = rest.split(|c: char| !c.is_ascii_digit()).map(str::parse);
                script.written_line(numbers.next()?.ok()?, numbers.next()?.unwrap_or(1))
            });
            Some(script.at_line(line?, message))
        });
        located.unwrap_or_else(|| message.into())
    }
}

fn install<'js>(
    ctx: &Ctx<'js>,
    paths: Vec<Vec<String>>,
    shared: &Arc<Shared>,
) -> rquickjs::Result<Object<'js>> {
    let [for_calls, for_timers, for_log, for_clock] = std::array::from_fn(|_| shared.clone());
    let call = move |id: usize, path: Vec<String>, arguments: String| {
        for_calls.emit(id, arguments.len() + path.concat().len(), |exchange| {
            exchange.open_calls.insert(id);
            exchange.requests.push(Request::Call { id, path, arguments });
        })
    };
    let timer = move |id: usize, ms: f64| {
        for_timers.emit(id, 0, |exchange| {
            let delay = Duration::from_secs_f64(ms.clamp(0.0, 1e12) / 1000.0);
            exchange.open_timers.insert(id);
            exchange.requests.push(Request::Timer { id, delay });
        })
    };
    let log = move |line: String| {
        for_log.emit(0, line.len() + 1, |exchange| exchange.log.extend([&line, "\n"]))
    };
    let now = move || for_clock.exchange().clock.now() as f64;
    let members = move |prefix: Vec<String>| {
        let names =
            paths.iter().filter_map(|path| path.strip_prefix(&prefix[..])?.first().cloned());
        Vec::from_iter(BTreeSet::from_iter(names))
    };
    ctx.eval::<Function<'_>, _>(include_str!("prelude.js"))?.call((
        Function::new(ctx.clone(), call)?,
        Function::new(ctx.clone(), timer)?,
        Function::new(ctx.clone(), log)?,
        Function::new(ctx.clone(), now)?,
        Function::new(ctx.clone(), members)?,
    ))
}
