//! What a template may use up. One comes with every downloaded model, so none is trusted to end.
//! docs/reference/templates.md states these figures.

use std::time::Duration;

use minijinja::Error;

use crate::arguments::invalid;

pub const SOURCE_BYTES: usize = 1 << 20;

/// Of the prompt, and of any one value printed on the way to it.
pub const TEXT_BYTES: usize = 32 << 20;

/// Of lists and dictionaries within each other.
const NESTING: usize = 200;

/// Address space, mostly never touched. minijinja bounds the depth of calls, but it recurses without
/// a bound to compile a long chain of operators and to drop a deeply nested value.
pub const STACK_BYTES: usize = 512 << 20;

/// A step is one instruction, or 64 bytes read or made, so this bounds both time and memory. It
/// grows with the context because real templates scan all the messages once for each of them.
pub fn steps(context_bytes: usize) -> u64 {
    (2_000_000 + 200 * context_bytes as u64).min(100_000_000)
}

/// For the few operations of minijinja that count as one step however long they take. It allows
/// several times what the steps themselves need.
pub fn time(context_bytes: usize) -> Duration {
    Duration::from_secs(4 + steps(context_bytes) / 2_000_000)
}

/// Threads that may run on past their time before no more start. Each keeps a core busy.
pub const LATE_THREADS: usize = 2;

pub fn check_depth(depth: usize) -> Result<(), Error> {
    if depth > NESTING {
        return Err(invalid(format!("a value is nested over {NESTING} deep")));
    }
    Ok(())
}

pub fn too_long() -> Error {
    invalid(format!("it writes more than {} MiB", TEXT_BYTES >> 20))
}
