//! Compiling and rendering, with the settings of `transformers`.

use std::io;

use minijinja::syntax::SyntaxConfig;
use minijinja::{AutoEscape, Environment, Error, ErrorKind, Value};

use crate::arguments::invalid;
use crate::{builtins, isolation, limits, methods, print, source};

const NAME: &str = "chat";

/// A copy shares the compiled code.
#[derive(Clone)]
pub struct Template(Environment<'static>);

/// What is wrong with a template, or with what it was given.
pub struct Fault {
    pub line: Option<usize>,
    pub message: String,
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        let message = match (error.kind(), error.detail()) {
            (ErrorKind::InvalidOperation, Some(detail)) => detail.into(),
            (kind, Some(detail)) => format!("{kind}: {detail}"),
            (kind, None) => kind.to_string(),
        };
        let line = error.line();
        Self { line, message }
    }
}

impl Template {
    pub fn compile(source: &[u8]) -> Result<Self, Fault> {
        if source.len() > limits::SOURCE_BYTES {
            let most = limits::SOURCE_BYTES >> 20;
            return Err(invalid(format!("it is larger than {most} MiB")).into());
        }
        let source = str::from_utf8(source).map_err(|_| invalid("it is not UTF-8 text"))?;
        let syntax = SyntaxConfig::builder()
            .trim_blocks(true)
            .lstrip_blocks(true)
            .build()?;
        let mut environment = Environment::new();
        environment.set_syntax(syntax.clone());
        environment.set_auto_escape_callback(|_| AutoEscape::None);
        environment.set_unknown_method_callback(methods::call);
        environment.set_formatter(|out, state, value| match value.as_str() {
            Some(text) => Ok(out.write_str(text)?),
            None => Ok(out.write_str(&print::str(state, value)?)?),
        });
        builtins::install(&mut environment);
        environment.add_template_owned(NAME, source::prepare(source, syntax))?;
        Ok(Self(environment))
    }

    /// `context` is a JSON object of the template's variables.
    pub fn render(mut self, context: &[u8]) -> Result<Vec<u8>, Fault> {
        let variables: Value = serde_json::from_slice(context)
            .map_err(|_| invalid("what it is given is nested over 127 deep"))?;
        let steps = limits::steps(context.len());
        self.0.set_fuel(Some(steps));
        let mut prompt = Prompt::default();
        let template = self.0.get_template(NAME)?;
        let Err(error) = template.render_captured_to(variables, &mut prompt) else {
            return Ok(prompt.0);
        };
        let line = error.line();
        let cause = match error.kind() {
            ErrorKind::OutOfFuel => invalid(format!("it isn't done after {steps} steps")),
            ErrorKind::WriteFailure => isolation::check_stop()
                .err()
                .unwrap_or_else(limits::too_long),
            _ => error,
        };
        let message = Fault::from(cause).message;
        Err(Fault { line, message })
    }
}

#[derive(Default)]
struct Prompt(Vec<u8>);

impl io::Write for Prompt {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        isolation::check_stop().map_err(io::Error::other)?;
        if self.0.len() + bytes.len() > limits::TEXT_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
