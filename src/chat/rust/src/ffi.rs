//! The functions of ../exports.h, which says what they do and what they need of their callers.

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;
use std::{ptr, slice, thread};

use crate::arguments::invalid;
use crate::template::{Fault, Template};
use crate::validator::Validator;
use crate::{limits, picture, spelling};

#[repr(C)]
pub struct Slice {
    bytes: *const u8,
    size: usize,
}

#[repr(C)]
pub struct Reply {
    user: *mut c_void,
    text: unsafe extern "C" fn(*mut c_void, Slice),
    fault: unsafe extern "C" fn(*mut c_void, i32, Slice),
}

impl Slice {
    fn of(bytes: &[u8]) -> Self {
        let (bytes, size) = (bytes.as_ptr(), bytes.len());
        Self { bytes, size }
    }

    unsafe fn to_vec(&self) -> Vec<u8> {
        match self.size {
            0 => Vec::new(),
            size => unsafe { slice::from_raw_parts(self.bytes, size) }.to_vec(),
        }
    }
}

impl Reply {
    unsafe fn fail(&self, fault: &Fault) {
        let line = fault.line.and_then(|line| line.try_into().ok());
        let message = Slice::of(fault.message.as_bytes());
        unsafe { (self.fault)(self.user, line.unwrap_or(0), message) }
    }
}

/// Tells whether a thread still runs.
type Watch = Box<dyn Fn() -> bool + Send>;

/// The threads that were cut off. Some may have ended since.
static LATE: Mutex<Vec<Watch>> = Mutex::new(Vec::new());

/// Notes one more, if there is one, and counts those that still run.
fn count_late(added: Option<Watch>) -> usize {
    let mut late = LATE.lock().unwrap_or_else(PoisonError::into_inner);
    late.extend(added);
    late.retain(|is_running| is_running());
    late.len()
}

/// Runs `work` on a thread of its own. That has a stack of a known size, whatever the caller's is,
/// and a panic ends there. A thread can't be stopped, so one that is late is left to run, and while
/// too many are, no more start.
fn isolated<T: Send + 'static>(
    time: Duration,
    work: impl FnOnce() -> Result<T, Fault> + Send + 'static,
) -> Result<T, Fault> {
    if count_late(None) >= limits::LATE_THREADS {
        return Err(invalid("earlier runs of it are past their time and haven't ended").into());
    }
    // The result comes by joining, an order of events that ThreadSanitizer can see.
    let (running, ended) = mpsc::sync_channel::<()>(0);
    let thread = thread::Builder::new()
        .stack_size(limits::STACK_BYTES)
        .spawn(move || {
            let _running = running;
            work()
        })
        .map_err(|error| invalid(format!("can't start a thread for it: {error}")))?;
    if ended.recv_timeout(time) == Err(RecvTimeoutError::Timeout) {
        count_late(Some(Box::new(move || !thread.is_finished())));
        return Err(invalid(format!("it isn't done after {time:?}")).into());
    }
    thread
        .join()
        .map_err(|_| invalid("minijinja failed on it"))?
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn jinja_compile(source: Slice, reply: &Reply) -> *mut Template {
    let source = unsafe { source.to_vec() };
    match isolated(limits::time(0), move || Template::compile(&source)) {
        Ok(template) => Box::into_raw(Box::new(template)),
        Err(fault) => {
            unsafe { reply.fail(&fault) };
            ptr::null_mut()
        }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn jinja_render(template: &Template, context: Slice, reply: &Reply) {
    let context = unsafe { context.to_vec() };
    let (template, time) = (template.clone(), limits::time(context.len()));
    match isolated(time, move || template.render(&context)) {
        Ok(text) => unsafe { (reply.text)(reply.user, Slice::of(&text)) },
        Err(fault) => unsafe { reply.fail(&fault) },
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn jinja_free(template: Option<Box<Template>>) {
    drop(template);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn validator_new(schema: Slice, reply: &Reply) -> *mut Validator {
    let schema = unsafe { schema.to_vec() };
    let built = catch_unwind(|| Validator::new(&schema));
    match built.unwrap_or_else(|_| Err("the validator failed on it".into())) {
        Ok(validator) => Box::into_raw(Box::new(validator)),
        Err(message) => {
            unsafe { (reply.fault)(reply.user, 0, Slice::of(message.as_bytes())) };
            ptr::null_mut()
        }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn validator_accepts(validator: &Validator, index: u32, json: Slice) -> bool {
    let json = unsafe { json.to_vec() };
    catch_unwind(AssertUnwindSafe(|| validator.accepts(index, &json))).unwrap_or(false)
}

#[unsafe(no_mangle)]
pub extern "C" fn validator_free(validator: Option<Box<Validator>>) {
    drop(validator);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn regex_respell(
    regex: Slice,
    quote: u8,
    python: bool,
    reply: &Reply,
) -> bool {
    let regex = String::from_utf8_lossy(&unsafe { regex.to_vec() }).into_owned();
    match spelling::respell(&regex, (quote != 0).then_some(quote.into()), python) {
        Ok((text, is_exact)) => {
            unsafe { (reply.text)(reply.user, Slice::of(text.as_bytes())) };
            is_exact
        }
        Err(message) => {
            unsafe { (reply.fault)(reply.user, 0, Slice::of(message.as_bytes())) };
            false
        }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn picture_decode(
    data: Slice,
    is_base64: bool,
    pixels_max: u64,
    size: &mut [u32; 2],
    reply: &Reply,
) {
    let data = unsafe { data.to_vec() };
    let decoded = catch_unwind(|| match is_base64 {
        true => picture::decode(&picture::from_base64(&data)?, pixels_max),
        false => picture::decode(&data, pixels_max),
    });
    match decoded.unwrap_or_else(|_| Err("the decoder failed on it".into())) {
        Ok(image) => {
            *size = image.dimensions().into();
            unsafe { (reply.text)(reply.user, Slice::of(image.as_raw())) }
        }
        Err(message) => unsafe { (reply.fault)(reply.user, 0, Slice::of(message.as_bytes())) },
    }
}
