//! Each plan as the platform enforces it, kept until something that it was made from changes.

use crate::plan::{Inputs, Mode, Plan};
use crate::platform::{Opens, Platform, View};
use crate::repositories::Contents;
use std::path::PathBuf;
use std::sync::Arc;
use yoke_transcript::Result;

#[derive(Default)]
pub struct Views {
    built: Vec<Built>,
    /// Which stand-ins for `.env` files commands have read.
    pub opens: Opens,
}

pub struct Built {
    pub view: Arc<View>,
    pub plan: Plan,
    kind: (Mode, bool),
    source: Source,
    contents: Contents,
}

/// The rest of a plan's inputs. The boundary's lists only grow, so their lengths stand for them.
#[derive(PartialEq)]
struct Source {
    temp_folder: PathBuf,
    closed_paths: usize,
    has_caches: bool,
}

impl Source {
    fn of(inputs: &Inputs<'_>) -> Self {
        Self {
            temp_folder: inputs.boundary.temp_folder(inputs.conversation),
            closed_paths: inputs.boundary.protected().len() + inputs.boundary.hidden().len(),
            has_caches: inputs.cache_mounts.is_some(),
        }
    }
}

impl Views {
    /// The view for these inputs, if it is built and still right.
    pub fn current(&self, inputs: &Inputs<'_>) -> Option<&Built> {
        let built =
            self.built.iter().find(|built| built.kind == (inputs.mode, inputs.has_shadows))?;
        let is_current = built.source == Source::of(inputs)
            && built.contents == *inputs.contents
            && built.plan.is_current();
        if is_current { Some(built) } else { None }
    }

    /// The plan of the latest command that can change things.
    pub fn work_plan(&self) -> Option<&Plan> {
        self.built.iter().map(|built| &built.plan).find(|plan| plan.mode == Mode::Work)
    }

    /// The view for these inputs, and its `TMPDIR`. Jobs that run in an older one keep that.
    pub fn get(
        &mut self,
        inputs: &Inputs<'_>,
        platform: &Platform,
    ) -> Result<(Arc<View>, PathBuf)> {
        if let Some(built) = self.current(inputs) {
            return Ok((built.view.clone(), built.plan.tmpdir.clone()));
        }
        let plan = Plan::of(inputs)?;
        let view = Arc::new(platform.view(&plan)?);
        if inputs.mode == Mode::Work {
            plan.env_stand_ins
                .iter()
                .for_each(|(stand_in, secret)| self.opens.watch(stand_in, secret));
        }
        let made = (view.clone(), plan.tmpdir.clone());
        let kind = (inputs.mode, inputs.has_shadows);
        self.built.retain(|built| built.kind != kind);
        self.built.push(Built {
            view,
            plan,
            kind,
            source: Source::of(inputs),
            contents: inputs.contents.clone(),
        });
        Ok(made)
    }
}
