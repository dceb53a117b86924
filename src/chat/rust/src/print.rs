//! Values as text, the way Python's `str` writes them.

use minijinja::value::{Value, ValueKind};
use minijinja::{Error, State};

use crate::limits;

/// Text made from a value, within the limits. A value that is small in memory can be endless in
/// print, by holding one list many times over, or itself.
pub struct Printer<'a, 'template, 'env> {
    state: &'a State<'template, 'env>,
    pub text: String,
}

impl<'a, 'template, 'env> Printer<'a, 'template, 'env> {
    pub fn new(state: &'a State<'template, 'env>) -> Self {
        let text = String::new();
        Self { state, text }
    }

    pub fn push(&mut self, text: &str) -> Result<(), Error> {
        if self.text.len() + text.len() > limits::TEXT_BYTES {
            return Err(limits::too_long());
        }
        self.text.push_str(text);
        Ok(())
    }

    /// To be called once for each value.
    pub fn visit(&self, depth: usize) -> Result<(), Error> {
        limits::check_depth(depth)?;
        self.state.consume_fuel(1)
    }

    pub fn str(&mut self, value: &Value) -> Result<(), Error> {
        match value.kind() {
            ValueKind::Undefined => Ok(()),
            ValueKind::String => self.push(value.as_str().unwrap_or_default()),
            _ => self.repr(value, 0),
        }
    }

    fn repr(&mut self, value: &Value, depth: usize) -> Result<(), Error> {
        self.visit(depth)?;
        let (opening, closing) = match value.kind() {
            ValueKind::Map => ("{", "}"),
            ValueKind::Seq if value.is_tuple() && value.len() == Some(1) => ("(", ",)"),
            ValueKind::Seq if value.is_tuple() => ("(", ")"),
            ValueKind::Seq | ValueKind::Iterable => ("[", "]"),
            ValueKind::String => return self.push(&quote(value.as_str().unwrap_or_default())),
            ValueKind::Undefined => return self.push("Undefined"),
            _ => return self.push(&as_float(value).map_or_else(|| value.to_string(), float)),
        };
        self.push(opening)?;
        for (index, item) in value.try_iter()?.checked().enumerate() {
            let item = item?;
            self.push(if index > 0 { ", " } else { "" })?;
            self.repr(&item, depth + 1)?;
            if value.kind() == ValueKind::Map {
                self.push(": ")?;
                self.repr(&value.get_item(&item)?, depth + 1)?;
            }
        }
        self.push(closing)
    }
}

pub fn str(state: &State, value: &Value) -> Result<String, Error> {
    let mut printer = Printer::new(state);
    printer.str(value)?;
    Ok(printer.text)
}

pub fn as_float(value: &Value) -> Option<f64> {
    let is_float = value.is_number() && !value.is_integer();
    is_float.then(|| f64::try_from(value.clone()).ok())?
}

/// The fewest digits that read back as `number`, with an exponent outside [0.0001, 1e16).
pub fn float(number: f64) -> String {
    // Rust's debug format changes notation at the same points, but writes 1e-5 for 1e-05.
    let text = format!("{number:?}").to_lowercase();
    match text.split_once('e') {
        Some((digits, exponent)) => match exponent.strip_prefix('-') {
            Some(magnitude) => format!("{digits}e-{magnitude:0>2}"),
            None => format!("{digits}e+{exponent}"),
        },
        None => text,
    }
}

fn quote(text: &str) -> String {
    let prefers_double = text.contains('\'') && !text.contains('"');
    let mark = if prefers_double { '"' } else { '\'' };
    let mut quoted = String::from(mark);
    for character in text.chars() {
        match (character, u32::from(character)) {
            ('\\' | '\n' | '\r' | '\t', _) => quoted.extend(character.escape_default()),
            _ if character == mark => quoted.extend(['\\', mark]),
            _ if is_printable(character) => quoted.push(character),
            (_, code @ ..=0xFF) => quoted += &format!("\\x{code:02x}"),
            (_, code @ ..=0xFFFF) => quoted += &format!("\\u{code:04x}"),
            (_, code) => quoted += &format!("\\U{code:08x}"),
        }
    }
    quoted.push(mark);
    quoted
}

/// Rust and Python call the same characters printable, but Rust tells only by escaping the others.
/// The letter in front keeps it from escaping a combining mark too.
fn is_printable(character: char) -> bool {
    match character {
        ' '..='~' => true,
        _ => format!("a{character}").escape_debug().count() == 2,
    }
}
