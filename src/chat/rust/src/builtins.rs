//! The functions that `transformers` adds, and the filters and tests in which Jinja2 differs from
//! minijinja.

use minijinja::value::{Kwargs, Rest, Value, ValueKind, ValueOrKwargs};
use minijinja::{Environment, Error, State, filters};

use crate::arguments::{bind, given, invalid, is_set, text};
use crate::print::{self, Printer};
use crate::{clock, json, methods, namespace};

type Args = Rest<ValueOrKwargs>;

pub fn install(environment: &mut Environment) {
    environment.add_function("raise_exception", raise_exception);
    environment.add_function("strftime_now", clock::strftime_now);
    environment.remove_global("debug");

    environment.add_filter("count", length);
    environment.add_filter("d", default);
    environment.add_filter("default", default);
    environment.add_filter("float", float);
    environment.add_filter("int", int);
    environment.add_filter("items", items);
    environment.add_filter("join", join);
    environment.add_filter("length", length);
    environment.add_filter("string", string);
    environment.add_filter("tojson", json::tojson);
    environment.add_filter("trim", trim);
    environment.add_filter(namespace::FILTER, namespace::storable);

    environment.add_test("iterable", is_iterable);
    // Jinja2 asks only for a length and subscripts, which strings and dictionaries have too.
    environment.add_test("sequence", is_iterable);
}

fn raise_exception(state: &State, message: &Value) -> Result<Value, Error> {
    let message = print::str(state, message)?;
    Err(invalid(format!("it refuses the conversation: {message}")))
}

fn is_iterable(value: &Value) -> bool {
    use ValueKind::{Iterable, Map, Seq, String, Undefined};
    matches!(value.kind(), Undefined | String | Seq | Iterable | Map)
}

fn default(value: Value, args: Args) -> Result<Value, Error> {
    let [fallback, boolean] = bind(&args.into_values(), ["default_value", "boolean"])?;
    if value.is_undefined() || (is_set(&boolean) && !value.is_true()) {
        return Ok(fallback.unwrap_or_else(|| "".into()));
    }
    Ok(value)
}

fn trimmed(value: Value) -> Value {
    value.as_str().map_or(value.clone(), |s| s.trim().into())
}

fn float(state: &State, value: Value, args: Args) -> Result<Value, Error> {
    let [fallback] = bind(&args.into_values(), ["default"])?;
    let fallback = fallback.unwrap_or_else(|| 0.0.into());
    filters::float(state, &trimmed(value), Some(fallback), no_keywords())
}

fn int(state: &State, value: Value, args: Args) -> Result<Value, Error> {
    let [fallback, base] = bind(&args.into_values(), ["default", "base"])?;
    let fallback = fallback.unwrap_or_else(|| 0.into());
    let base = base.map(u32::try_from).transpose()?;
    filters::int(state, &trimmed(value), Some(fallback), base, no_keywords())
}

fn no_keywords() -> Kwargs {
    std::iter::empty::<(&str, Value)>().collect()
}

fn items(value: &Value) -> Result<Value, Error> {
    match value.kind() {
        ValueKind::Undefined => Ok(Vec::<Value>::new().into()),
        _ => filters::items(value),
    }
}

fn join(state: &State, value: &Value, args: Args) -> Result<String, Error> {
    let [separator, attribute] = bind(&args.into_values(), ["d", "attribute"])?;
    let separator = print::str(state, &separator.unwrap_or_default())?;
    let mut out = Printer::new(state);
    for (index, item) in value.try_iter()?.checked().enumerate() {
        out.visit(0)?;
        out.push(if index > 0 { &separator } else { "" })?;
        match given(&attribute) {
            Some(path) => out.str(&follow(item?, path)?)?,
            None => out.str(&item?)?,
        }
    }
    Ok(out.text)
}

/// `path` is an index, or names and indexes with dots between them.
fn follow(value: Value, path: &Value) -> Result<Value, Error> {
    if path.is_integer() {
        return value.get_item(path);
    }
    let mut steps = text(path)?.split('.');
    steps.try_fold(value, |value, step| match step.parse() {
        Ok(index) => value.get_item_by_index(index),
        Err(_) => value.get_attr(step),
    })
}

fn length(value: &Value) -> Result<usize, Error> {
    match value.kind() {
        ValueKind::Undefined => Ok(0),
        _ => filters::length(value),
    }
}

fn string(state: &State, value: &Value) -> Result<Value, Error> {
    match value.kind() {
        ValueKind::String => Ok(value.clone()),
        _ => print::str(state, value).map(Value::from),
    }
}

fn trim(state: &State, value: &Value, args: Args) -> Result<String, Error> {
    let whole = print::str(state, value)?;
    Ok(methods::strip(&whole, "strip", &args.into_values())?.into())
}
