//! The check on what `{% set ns.name = value %}` stores.
//!
//! Only a namespace can carry a value from one round of a loop to the next, or come to hold itself.
//! minijinja compares, concatenates and drops values without counting their depth, so a cycle, or a
//! nest that grows with each round, would overflow its stack.

use std::collections::HashMap;

use indexmap::IndexMap;
use minijinja::value::{Value, ValueKind};
use minijinja::{Error, State, tests};

use crate::arguments::invalid;
use crate::limits;

/// The name under which `source` applies `storable`.
pub const FILTER: &str = "storable_in";

/// The dictionaries found to hold nothing that can change, by address, each with its height. A
/// template that rebuilds its list of messages stores every message once for each later one.
/// Keeping the value keeps its address from being used again.
#[derive(Default)]
struct Checked(HashMap<usize, (Value, usize)>);

pub fn storable(state: &mut State, value: Value, namespace: &Value) -> Result<Value, Error> {
    crate::isolation::check_stop()?;
    // A sum or a slice of lists is lazy, and gets slower to read with each round that builds on it.
    let value = match value.len() {
        Some(length) if value.kind() == ValueKind::Iterable => {
            state.consume_fuel(length as u64 / 2)?;
            value.try_iter()?.collect()
        }
        _ => value,
    };
    let mut checked = std::mem::take(state.get_or_insert_extension_with(Checked::default));
    checked.walk(state, &value, namespace, 0)?;
    *state.get_or_insert_extension_with(Checked::default) = checked;
    Ok(value)
}

impl Checked {
    /// Returns the value's height, or `None` if something in it can change.
    fn walk(
        &mut self,
        state: &State,
        value: &Value,
        namespace: &Value,
        depth: usize,
    ) -> Result<Option<usize>, Error> {
        let address = value
            .downcast_object_ref::<IndexMap<Value, Value>>()
            .map(|dictionary| std::ptr::from_ref(dictionary).addr());
        if let Some(&(_, height)) = address.and_then(|address| self.0.get(&address)) {
            return limits::check_depth(depth + height).map(|()| Some(height));
        }
        let is_map = match value.kind() {
            ValueKind::Map => true,
            ValueKind::Seq | ValueKind::Iterable => false,
            _ => return Ok(Some(0)),
        };
        if tests::is_sameas(value, namespace) {
            return Err(invalid("a namespace may not hold itself"));
        }
        limits::check_depth(depth)?;
        state.consume_fuel(1 + value.len().unwrap_or(0) as u64 / 4)?;

        let mut height = (!is_map || address.is_some()).then_some(1);
        for item in value.try_iter()? {
            let member = is_map.then(|| value.get_item(&item)).transpose()?;
            for part in member.iter().chain([&item]) {
                let below = self.walk(state, part, namespace, depth + 1)?;
                height = height.zip(below).map(|(most, below)| most.max(below + 1));
            }
        }
        if let Some((address, height)) = address.zip(height) {
            self.0.insert(address, (value.clone(), height));
        }
        Ok(height)
    }
}
