//! A template runs on a thread of its own. That has a stack of a known size, whatever the caller's
//! is, and a panic ends there.

use std::cell::OnceCell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use minijinja::Error;

use crate::arguments::invalid;
use crate::limits;
use crate::template::Fault;

/// How often the caller is asked whether it still wants the result.
const POLL: Duration = Duration::from_millis(50);

pub enum Failure {
    Template(Fault),
    /// Says why the work couldn't start.
    NoThread(String),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Template(error.into())
    }
}

thread_local! {
    static IS_STOPPED: OnceCell<Arc<AtomicBool>> = const { OnceCell::new() };
}

/// Fails once this thread's work is to end. minijinja can't be interrupted, so the code that it
/// calls in every loop of a real template asks here.
pub fn check_stop() -> Result<(), Error> {
    match IS_STOPPED.with(|flag| flag.get().is_some_and(|flag| flag.load(Ordering::Relaxed))) {
        true => Err(invalid("it was stopped")),
        false => Ok(()),
    }
}

/// Tells whether a thread still runs.
type Watch = Box<dyn Fn() -> bool + Send>;

/// The threads that were cut off. Some may have ended since.
static LATE: Mutex<Vec<Watch>> = Mutex::new(Vec::new());

/// Notes one more, if there is one, and counts those that still run.
fn count_late(added: Option<Watch>) -> usize {
    let mut late = LATE.lock().unwrap_or_else(PoisonError::into_inner);
    late.extend(added);
    late.retain(|is_running| is_running());
    late.len()
}

/// A thread that is late is told to stop and left behind. While too many of those still run, no more
/// start.
pub fn run<T: Send + 'static>(
    time: Duration,
    is_wanted: impl Fn() -> bool,
    work: impl FnOnce() -> Result<T, Fault> + Send + 'static,
) -> Result<T, Failure> {
    if count_late(None) >= limits::LATE_THREADS {
        let reason = "earlier runs of it are past their time and haven't ended";
        return Err(Failure::NoThread(reason.into()));
    }
    let is_stopped = Arc::new(AtomicBool::new(false));
    let shared = is_stopped.clone();
    // The result comes by joining, an order of events that ThreadSanitizer can see.
    let (running, ended) = mpsc::sync_channel::<()>(0);
    let thread = thread::Builder::new()
        .stack_size(limits::STACK_BYTES)
        .spawn(move || {
            let _running = running;
            IS_STOPPED.with(|flag| _ = flag.set(shared));
            work()
        })
        .map_err(|error| Failure::NoThread(format!("can't start a thread for it: {error}")))?;
    let began = Instant::now();
    while ended.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
        let is_late = began.elapsed() >= time;
        if is_late || !is_wanted() {
            is_stopped.store(true, Ordering::Relaxed);
        }
        if is_late {
            count_late(Some(Box::new(move || !thread.is_finished())));
            return Err(invalid(format!("it isn't done after {time:?}")).into());
        }
    }
    let result = thread
        .join()
        .map_err(|_| invalid("minijinja failed on it"))?;
    result.map_err(Failure::Template)
}
