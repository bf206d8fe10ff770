//! Room for deep recursion.

use std::sync::{Mutex, PoisonError};

use crate::Stop;

/// What a job needs beside its recursion.
const BASE_BYTES: usize = 8 << 20;

/// Runs `job` on a thread whose stack has so many `bytes` to spare. The system gives the pages only as they are used.
pub fn with_stack<T: Send, E: From<Stop> + Send>(
    bytes: usize,
    job: impl FnOnce() -> Result<T, E> + Send,
) -> Result<T, E> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(BASE_BYTES + bytes);
        let running = thread.spawn_scoped(scope, job).map_err(|_| Stop::Memory)?;
        running.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// The results of `job` on `items`, in their order. This thread takes the items one by one, and so do as many others as can
/// be had up to `threads` in all, with so many `bytes` of stack to spare.
pub fn map_with_stacks<I: Send, T: Send>(
    items: Vec<I>,
    threads: usize,
    bytes: usize,
    job: impl Fn(I) -> T + Sync,
) -> Vec<T> {
    let (threads, items) = (threads.min(items.len()), Mutex::new(items.into_iter().enumerate()));
    let next = || items.lock().unwrap_or_else(PoisonError::into_inner).next();
    let work = || Vec::from_iter(std::iter::from_fn(next).map(|(place, item)| (place, job(item))));
    std::thread::scope(|scope| {
        let spawn = |_| std::thread::Builder::new().stack_size(BASE_BYTES + bytes).spawn_scoped(scope, work).ok();
        let (others, mut results) = (Vec::from_iter((1..threads).map_while(spawn)), work());
        for other in others {
            results.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results.sort_by_key(|result| result.0);
        results.into_iter().map(|result| result.1).collect()
    })
}
