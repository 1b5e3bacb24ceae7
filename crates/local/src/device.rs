//! A local model as a device.

use crate::engine::Engine;
use crate::engine::generate::End;
use crate::grammar::Compiler;
use crate::guidance::Guidance;
use crate::guide;
use crate::prompt::Prompter;
use crate::store::{self, Need};
use crate::turn::Turn;
use yoke_model::{Device, LocalOptions, Request, Sink};
use yoke_transcript::{Interrupt, Meta, Result};

/// A model that llama.cpp runs in this process.
pub struct Local {
    name: String,
    pub(crate) engine: Engine,
    prompter: Prompter,
    guidance: Option<Guidance>,
    memory: guide::Memory,
    constrain: bool,
    compiler: Option<Compiler>,
}

impl Local {
    /// Loads `default`, `OWNER/REPO[:QUANT]` or a path, and pulls it first if need be. `window`
    /// limits the context, in tokens.
    pub fn open(name: &str, options: &LocalOptions, window: Option<u64>) -> Result<Self> {
        let engine = Engine::new(
            &store::find(name, Need::Weights, &Interrupt::default())?,
            options,
            window,
        )?;
        let prompter = Prompter::new(engine.vocab.clone(), options.profile.as_deref())?;
        let guidance = prompter.profile.guidance(options)?;
        Ok(Self {
            name: format!("local/{name}"),
            engine,
            prompter,
            guidance,
            memory: guide::Memory::default(),
            constrain: options.constrain,
            compiler: None,
        })
    }
}

impl Device for Local {
    fn reply(&mut self, request: &Request, sink: Sink<'_>) -> Result<Option<Meta>> {
        self.engine.interrupt = request.interrupt.clone();
        let mut turn = Turn::new(
            &mut self.engine,
            &self.prompter,
            request,
            self.constrain,
            &mut self.compiler,
        );
        let end = match &self.guidance {
            Some(guidance) if !request.tools.is_empty() => {
                guide::reply(guidance, &mut turn, &mut self.memory, sink)?
            }
            _ => turn.reply(sink)?,
        };
        let mut meta = Meta::default();
        meta.device = Some(self.name.clone());
        meta.fault = turn.fault;
        meta.usage = Some(turn.usage);
        meta.read_ms = Some(turn.read_ms);
        meta.stop_reason = Some(if end == End::Length { "length" } else { "stop" }.into());
        Ok(Some(meta))
    }

    fn window(&self) -> Option<u64> {
        Some(self.engine.window as u64)
    }

    fn has_native_calls(&self) -> bool {
        !self.prompter.is_base_model()
    }

    fn is_guided(&self) -> bool {
        self.guidance.is_some()
    }
}
