//! The `tojson` filter. `transformers` replaces Jinja's, which escapes HTML, with `json.dumps`.

use minijinja::value::{Rest, Value, ValueKind, ValueOrKwargs};
use minijinja::{Error, State};

use crate::arguments::{bind, given, invalid, is_set, text};
use crate::limits;
use crate::print::{Printer, as_float, float};

struct Style {
    ensure_ascii: bool,
    indent: Option<String>,
    between_items: String,
    after_key: String,
    sort_keys: bool,
}

pub fn tojson(state: &State, value: &Value, args: Rest<ValueOrKwargs>) -> Result<String, Error> {
    let mut out = Printer::new(state);
    Style::new(&args.into_values())?.write(&mut out, value, 0)?;
    Ok(out.text)
}

impl Style {
    fn new(args: &[Value]) -> Result<Self, Error> {
        let [ensure_ascii, indent, separators, sort_keys] =
            bind(args, ["ensure_ascii", "indent", "separators", "sort_keys"])?;
        let indent = given(&indent).map(indentation).transpose()?;
        let (between_items, after_key) = match given(&separators) {
            Some(pair) => match &pair.try_iter()?.take(3).collect::<Vec<_>>()[..] {
                [first, second] => (text(first)?.into(), text(second)?.into()),
                _ => return Err(invalid("separators must be two strings")),
            },
            None if indent.is_some() => (",".into(), ": ".into()),
            None => (", ".into(), ": ".into()),
        };
        Ok(Self {
            ensure_ascii: is_set(&ensure_ascii),
            indent,
            between_items,
            after_key,
            sort_keys: is_set(&sort_keys),
        })
    }

    fn write(&self, out: &mut Printer, value: &Value, depth: usize) -> Result<(), Error> {
        out.visit(depth)?;
        match value.kind() {
            ValueKind::String => out.push(&self.quote(text(value)?)),
            ValueKind::Seq | ValueKind::Iterable => {
                let items = value.try_iter()?.checked();
                self.enclose(out, ["[", "]"], items, depth, |out, item| {
                    self.write(out, &item?, depth + 1)
                })
            }
            ValueKind::Map => {
                let mut keys: Vec<Value> = value.try_iter()?.collect();
                if self.sort_keys {
                    keys.sort();
                }
                self.enclose(out, ["{", "}"], keys.iter(), depth, |out, key| {
                    match key.as_str() {
                        Some(name) => out.push(&self.quote(name))?,
                        None => out.push(&self.quote(&scalar(key)?))?,
                    }
                    out.push(&self.after_key)?;
                    self.write(out, &value.get_item(key)?, depth + 1)
                })
            }
            _ => out.push(&scalar(value)?),
        }
    }

    fn enclose<T>(
        &self,
        out: &mut Printer,
        [opening, closing]: [&str; 2],
        items: impl Iterator<Item = T>,
        depth: usize,
        write_item: impl Fn(&mut Printer, T) -> Result<(), Error>,
    ) -> Result<(), Error> {
        out.push(opening)?;
        let mut is_empty = true;
        for item in items {
            out.push(if is_empty { "" } else { &self.between_items })?;
            self.break_line(out, depth + 1)?;
            write_item(out, item)?;
            is_empty = false;
        }
        if !is_empty {
            self.break_line(out, depth)?;
        }
        out.push(closing)
    }

    fn break_line(&self, out: &mut Printer, depth: usize) -> Result<(), Error> {
        let Some(indent) = &self.indent else {
            return Ok(());
        };
        out.push("\n")?;
        (0..depth).try_for_each(|_| out.push(indent))
    }

    fn quote(&self, text: &str) -> String {
        // serde_json escapes the same characters as Python, and in the same way.
        let quoted = serde_json::Value::from(text).to_string();
        if !self.ensure_ascii {
            return quoted;
        }
        let escape = |unit: u16| match u8::try_from(unit) {
            Ok(byte @ ..=b'~') => char::from(byte).to_string(),
            _ => format!("\\u{unit:04x}"),
        };
        quoted.encode_utf16().map(escape).collect()
    }
}

fn indentation(indent: &Value) -> Result<String, Error> {
    match indent.as_i64() {
        Some(width) => Ok(" ".repeat(width.clamp(0, limits::TEXT_BYTES as i64) as usize)),
        None => Ok(text(indent)?.into()),
    }
}

fn scalar(value: &Value) -> Result<String, Error> {
    Ok(match (value.kind(), as_float(value)) {
        (_, Some(number)) => float(number)
            .replace("nan", "NaN")
            .replace("inf", "Infinity"),
        (ValueKind::Number, _) => value.to_string(),
        (ValueKind::Bool, _) => value.is_true().to_string(),
        (ValueKind::None, _) => "null".into(),
        (kind, _) => return Err(invalid(format!("{kind} can't be written as JSON"))),
    })
}
