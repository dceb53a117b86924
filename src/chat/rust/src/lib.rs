//! One static library for all the Rust that the program uses, since two would each bring their own
//! copy of the standard library.
//!
//! Most modules make minijinja behave as Jinja2 does under `transformers`. `validator` and
//! `spelling` serve JSON schemas, and `picture` decodes images. `ffi` offers it all to C.

mod allocator;
mod arguments;
mod builtins;
mod clock;
mod ffi;
mod isolation;
mod json;
mod limits;
mod methods;
mod namespace;
mod picture;
mod print;
mod source;
mod spelling;
mod template;
mod validator;

// Naming the crate is what puts its C functions, those of llguidance.h, into the library.
use llguidance as _;
