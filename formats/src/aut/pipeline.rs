//! Parallel work between a source and a sink that stay on the calling thread.

use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Mutex, PoisonError, mpsc};

const SLOTS_PER_THREAD: usize = 3;

/// Takes each item through `fill`, `work` and `drain`, until `fill` gives `false`. Items are drained in order, and
/// their slots are used again, so the buffers stay in the cache. A single item never leaves the calling thread.
pub(super) fn in_order<S: Default + Send, E>(
    mut fill: impl FnMut(&mut S) -> Result<bool, E>,
    work: impl Fn(&mut S) + Sync,
    mut drain: impl FnMut(&mut S) -> Result<(), E>,
) -> Result<(), E> {
    let [mut first, mut second] = [(); 2].map(|()| S::default());
    if !fill(&mut first)? {
        return Ok(());
    } else if !fill(&mut second)? {
        work(&mut first);
        return drain(&mut first);
    }
    let waiting = Mutex::new(VecDeque::from([(0, first), (1, second)]));
    let waiting = || waiting.lock().unwrap_or_else(PoisonError::into_inner);
    let (sender, finished) = mpsc::channel();
    let work_on_one = || {
        let Some((number, mut slot)) = waiting().pop_front() else { return false };
        // The calling thread waits for each slot, so it must hear of a panic too.
        let result = panic::catch_unwind(AssertUnwindSafe(|| work(&mut slot)));
        sender.send((number, result.map(|()| slot))).is_ok()
    };
    rayon::in_place_scope(|scope| {
        scope.spawn(|_| _ = work_on_one());
        // The items from number `drained` on. One that is not finished is `None`.
        let mut window = VecDeque::from([None, None]);
        let (mut drained, mut has_more, mut spare) = (0, true, Vec::new());
        loop {
            while has_more && window.len() < SLOTS_PER_THREAD * rayon::current_num_threads() {
                let mut slot = spare.pop().unwrap_or_default();
                has_more = fill(&mut slot)?;
                if has_more {
                    waiting().push_back((drained + window.len(), slot));
                    window.push_back(None);
                    scope.spawn(|_| while work_on_one() {});
                }
            }
            if window.is_empty() {
                return Ok(());
            }
            // This thread blocks only for a slot that another has begun.
            let (number, result) = finished.try_recv().unwrap_or_else(|_| {
                work_on_one();
                finished.recv().expect("the sender outlives the scope")
            });
            window[number - drained] = Some(result.unwrap_or_else(|payload| panic::resume_unwind(payload)));
            while let Some(mut slot) = window.pop_front_if(|slot| slot.is_some()).flatten() {
                drain(&mut slot)?;
                drained += 1;
                spare.push(slot);
            }
        }
    })
}
