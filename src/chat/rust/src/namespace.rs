//! The check on what `{% set ns.name = value %}` stores.
//!
//! Only a namespace can carry a value from one round of a loop to the next, or come to hold itself.
//! minijinja compares and concatenates values without counting steps or depth, so a cycle would
//! overflow its stack.

use minijinja::value::{Value, ValueKind};
use minijinja::{Error, State, tests};

use crate::arguments::invalid;
use crate::limits;

/// The name under which `source` applies `storable`.
pub const FILTER: &str = "storable_in";

pub fn storable(state: &State, value: Value, namespace: &Value) -> Result<Value, Error> {
    check(state, &value, namespace, 0)?;
    Ok(value)
}

fn check(state: &State, value: &Value, namespace: &Value, depth: usize) -> Result<(), Error> {
    use ValueKind::{Iterable, Map, Seq};
    if !matches!(value.kind(), Seq | Iterable | Map) {
        return Ok(());
    }
    if tests::is_sameas(value, namespace) {
        return Err(invalid("a namespace may not hold itself"));
    }
    limits::visit(state, depth)?;
    state.consume_fuel(value.len().unwrap_or(0) as u64 / 4)?;
    value.try_iter()?.try_for_each(|item| {
        if value.kind() == Map {
            check(state, &value.get_item(&item)?, namespace, depth + 1)?;
        }
        check(state, &item, namespace, depth + 1)
    })
}
