//! Parallel work between a source and a sink that stay on the calling thread.

use rayon::prelude::*;

const ITEMS_PER_THREAD: usize = 4;

/// Passes `work(item)` to `sink` for each item, in order. While the pool works on one batch, the calling
/// thread drains the batch before it and fetches the next. A single item never leaves the calling thread.
pub(super) fn in_order<I: Send, O: Send, E>(
    mut items: impl Iterator<Item = Result<I, E>>,
    work: impl Fn(I) -> O + Sync,
    mut sink: impl FnMut(O) -> Result<(), E>,
) -> Result<(), E> {
    let mut fetch = |count| items.by_ref().take(count).collect::<Result<Vec<I>, E>>();
    let mut inputs = fetch(2)?;
    if inputs.len() < 2 {
        return inputs.into_iter().map(work).try_for_each(sink);
    }
    let mut outputs = Vec::new();
    while !inputs.is_empty() {
        let finished = std::mem::take(&mut outputs);
        inputs = rayon::in_place_scope(|scope| {
            scope.spawn(|_| outputs = inputs.into_par_iter().map(&work).collect());
            finished.into_iter().try_for_each(&mut sink)?;
            fetch(ITEMS_PER_THREAD * rayon::current_num_threads())
        })?;
    }
    outputs.into_iter().try_for_each(sink)
}
