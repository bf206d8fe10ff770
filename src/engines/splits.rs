//! The components of the models of one portfolio, which its attempts share.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::models::components::{Components, Indivisible};
use crate::models::frontend::{Frontend, Watch};
use crate::{Limits, Stop};

/// How often an attempt polls its limits while it waits for another's split.
const POLL: Duration = Duration::from_millis(3);

pub type Split = Result<Arc<Components>, Indivisible>;
/// The address of a model, and what is watched in it.
type Key = (usize, Watch);

#[derive(Default)]
pub struct Splits {
    /// `None` while some attempt is at work on it.
    entries: Mutex<Vec<(Key, Option<Split>)>>,
    changed: Condvar,
}

impl Splits {
    /// Only one attempt at a time works on a split. The others wait, and one takes over if it gives up.
    pub fn of(&self, model: &dyn Frontend, watch: &Watch, limits: &Limits) -> Result<Split, Stop> {
        let key = (std::ptr::from_ref(model).addr(), watch.clone());
        loop {
            let mut entries = self.entries();
            match entries.iter().find(|entry| entry.0 == key) {
                Some((_, Some(split))) => return Ok(split.clone()),
                Some((_, None)) => drop(self.changed.wait_timeout(entries, POLL)),
                None => break entries.push((key.clone(), None)),
            }
            limits.check()?;
        }
        // The others must not wait for ever for an attempt that has panicked.
        let split = catch_unwind(AssertUnwindSafe(|| model.components(watch, limits).map(|split| split.map(Arc::new))));
        let mut entries = self.entries();
        entries.retain(|entry| entry.0 != key);
        let split = split.unwrap_or_else(|payload| resume_unwind(payload));
        entries.extend(split.as_ref().ok().map(|split| (key, Some(split.clone()))));
        self.changed.notify_all();
        split
    }

    fn entries(&self) -> MutexGuard<'_, Vec<(Key, Option<Split>)>> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
