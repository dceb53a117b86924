//! One static library for all the Rust that the program uses, since two would each bring their own
//! copy of the standard library.

// Naming the crate is what puts its C functions, those of llguidance.h, into the library.
use llguidance as _;
