//! Python's way of passing arguments, and of refusing them.

use minijinja::value::{Kwargs, Value, from_args};
use minijinja::{Error, ErrorKind};

pub fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidOperation, message.into())
}

/// Gives each parameter its argument, passed by position or by name.
pub fn bind<const N: usize>(args: &[Value], names: [&str; N]) -> Result<[Option<Value>; N], Error> {
    let (positional, named): (&[Value], Kwargs) = from_args(args)?;
    if positional.len() > N {
        return Err(ErrorKind::TooManyArguments.into());
    }
    let mut bound = std::array::from_fn(|index| positional.get(index).cloned());
    for (slot, name) in bound.iter_mut().zip(names) {
        if slot.is_none() && named.has(name) {
            *slot = Some(named.get::<Value>(name)?);
        }
    }
    named.assert_all_used()?;
    Ok(bound)
}

/// For a parameter whose default is `None`, passing that is the same as passing nothing.
pub fn given(argument: &Option<Value>) -> Option<&Value> {
    argument.as_ref().filter(|value| !value.is_none())
}

pub fn is_set(argument: &Option<Value>) -> bool {
    argument.as_ref().is_some_and(Value::is_true)
}

pub fn text(value: &Value) -> Result<&str, Error> {
    value
        .as_str()
        .ok_or_else(|| invalid(format!("expected a string, not {}", value.kind())))
}
