//! Python's methods: those of `minijinja_contrib::pycompat`, and here the ones that it lacks or
//! that behave otherwise there.

use minijinja::value::{Value, ValueKind, from_args};
use minijinja::{Error, ErrorKind, State};

use crate::arguments::{bind, given, invalid, text};

const MUTATING: [&str; 10] = [
    "append",
    "clear",
    "extend",
    "insert",
    "pop",
    "remove",
    "reverse",
    "setdefault",
    "sort",
    "update",
];

pub fn call(state: &mut State, value: &Value, name: &str, args: &[Value]) -> Result<Value, Error> {
    let result = match value.kind() {
        ValueKind::String => of_string(text(value)?, name, args),
        ValueKind::Seq | ValueKind::Iterable | ValueKind::Map => of_container(value, name, args),
        _ => Err(ErrorKind::UnknownMethod.into()),
    };
    match result {
        Err(error) if error.kind() == ErrorKind::UnknownMethod => {
            minijinja_contrib::pycompat::unknown_method_callback(state, value, name, args)
        }
        _ => result,
    }
}

/// Python counts the four separator controls as white space, and Rust doesn't.
fn is_space(character: char) -> bool {
    character.is_whitespace() || ('\x1C'..='\x1F').contains(&character)
}

fn of_string(string: &str, name: &str, args: &[Value]) -> Result<Value, Error> {
    let argument = || from_args::<(&str,)>(args).map(|(only,)| only);
    Ok(match name {
        "strip" | "lstrip" | "rstrip" => strip(string, name, args)?.into(),
        "split" | "rsplit" => Value::from_iter(split(string, name == "rsplit", args)?),
        "removeprefix" => string.strip_prefix(argument()?).unwrap_or(string).into(),
        "removesuffix" => string.strip_suffix(argument()?).unwrap_or(string).into(),
        "partition" => match string.split_once(argument()?) {
            Some((before, after)) => (before, argument()?, after).into(),
            None => (string, "", "").into(),
        },
        "rpartition" => match string.rsplit_once(argument()?) {
            Some((before, after)) => (before, argument()?, after).into(),
            None => ("", "", string).into(),
        },
        "index" => match string.find(argument()?) {
            Some(offset) => string[..offset].chars().count().into(),
            None => return Err(invalid("substring not found")),
        },
        _ => return Err(ErrorKind::UnknownMethod.into()),
    })
}

fn of_container(container: &Value, name: &str, args: &[Value]) -> Result<Value, Error> {
    match name {
        "copy" => Ok(container.clone()),
        "index" if container.kind() != ValueKind::Map => {
            let (wanted,): (&Value,) = from_args(args)?;
            let found = container.try_iter()?.position(|item| item == *wanted);
            found.map(Value::from).ok_or_else(|| invalid("not in list"))
        }
        _ if MUTATING.contains(&name) => Err(invalid(format!(
            "{name} would change a value, which a chat template may not do"
        ))),
        _ => Err(ErrorKind::UnknownMethod.into()),
    }
}

pub fn strip<'a>(string: &'a str, name: &str, args: &[Value]) -> Result<&'a str, Error> {
    let [chars] = bind(args, ["chars"])?;
    let chars = given(&chars).map(text).transpose()?;
    let unwanted = |character| chars.map_or(is_space(character), |set| set.contains(character));
    Ok(match name {
        "lstrip" => string.trim_start_matches(unwanted),
        "rstrip" => string.trim_end_matches(unwanted),
        _ => string.trim_matches(unwanted),
    })
}

fn split<'a>(string: &'a str, from_end: bool, args: &[Value]) -> Result<Vec<&'a str>, Error> {
    let [separator, most_splits] = bind(args, ["sep", "maxsplit"])?;
    let most_splits = most_splits.map_or(Ok(-1), i64::try_from)?;
    let most = usize::try_from(most_splits).map_or(usize::MAX, |splits| splits + 1);
    let mut parts: Vec<&str> = match given(&separator).map(text).transpose()? {
        Some("") => return Err(invalid("empty separator")),
        Some(separator) if from_end => string.rsplitn(most, separator).collect(),
        Some(separator) => string.splitn(most, separator).collect(),
        None => words(string, from_end, most),
    };
    if from_end {
        parts.reverse();
    }
    Ok(parts)
}

/// The last of the `most` parts is all that is left, with the white space at its far end.
fn words(mut rest: &str, from_end: bool, most: usize) -> Vec<&str> {
    let mut parts = Vec::new();
    loop {
        let cut;
        if from_end {
            rest = rest.trim_end_matches(is_space);
            cut = rest.rsplit_once(is_space).map(|(left, word)| (word, left));
        } else {
            rest = rest.trim_start_matches(is_space);
            cut = rest.split_once(is_space);
        }
        let Some((word, left)) = cut.filter(|_| parts.len() + 1 < most) else {
            parts.extend(Some(rest).filter(|rest| !rest.is_empty()));
            return parts;
        };
        parts.push(word);
        rest = left;
    }
}
