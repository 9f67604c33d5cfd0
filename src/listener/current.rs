//! The config as it is now. A listener stays up for months, and each of its runs is as `dagdeck run` would make it.

use std::sync::{Mutex, PoisonError};

use crate::config::{self, Project};
use crate::engine::{Engine, EngineError, Request};

pub struct Current(Mutex<Loaded>);

struct Loaded {
    text: Option<Vec<u8>>,
    engine: Engine,
}

fn text_of(project: &Project) -> Option<Vec<u8>> {
    std::fs::read(project.file.as_ref()?).ok()
}

impl Current {
    pub fn new(engine: Engine) -> Self {
        Self(Mutex::new(Loaded { text: text_of(engine.project()), engine }))
    }

    /// Loads the config again if its file has changed, and says whether it did.
    pub fn engine(&self, defaults: &Request) -> Result<(Engine, bool), EngineError> {
        let mut loaded = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let old = &loaded.engine;
        let text = text_of(old.project());
        if text == loaded.text {
            return Ok((old.clone(), false));
        }
        let refuse = EngineError::Refused;
        let project = config::load(&old.project().root, &defaults.vars).map_err(|error| refuse(error.to_string()))?;
        if project.file != old.project().file {
            return Err(refuse("the config has been moved or deleted".to_owned()));
        }
        let engine = Engine::new(project, Some(old.environment()))?.with_jobs(defaults.jobs);
        if engine.services.environment.protected && !old.services.environment.protected {
            return Err(refuse(format!(
                "environment {} has become protected; restart the listener",
                old.environment()
            )));
        }
        *loaded = Loaded { text, engine: engine.clone() };
        Ok((engine, true))
    }
}

/// Whether the same messages and slots start the same areas under both.
pub fn start_alike(old: &Engine, new: &Engine) -> bool {
    let wiring = |engine: &Engine| {
        let areas = engine.project().areas.values().map(|area| {
            let schedule = area.schedule.as_ref().map(|schedule| (schedule.text.clone(), schedule.rounding));
            (area.name.clone(), area.after.clone(), area.external, area.announce.clone(), schedule)
        });
        let bus = engine.services.environment.pubsub.as_ref().map(|bus| (bus.project.clone(), bus.topic.clone()));
        (areas.collect::<Vec<_>>(), engine.project().timezone.clone(), bus)
    };
    wiring(old) == wiring(new)
}
