//! The functions of ../exports.h, which says what they do and what they need of their callers.

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{ptr, slice};

use crate::isolation::{self, Failure};
use crate::template::Template;
use crate::validator::Validator;
use crate::{allocator, limits, picture, spelling};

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

/// `cancel_check` of core/cancel.h.
#[repr(C)]
pub struct CancelCheck {
    is_wanted: Option<unsafe extern "C" fn(*mut c_void) -> bool>,
    user: *mut c_void,
}

const FAULT_IS_OURS: i32 = -1;

impl Reply {
    unsafe fn fail(&self, failure: &Failure) {
        let (line, message) = match failure {
            Failure::Template(fault) => {
                let line = fault.line.and_then(|line| line.try_into().ok());
                (line.unwrap_or(0), &fault.message)
            }
            Failure::NoThread(message) => (FAULT_IS_OURS, message),
        };
        unsafe { (self.fault)(self.user, line, Slice::of(message.as_bytes())) }
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn rust_bytes_held() -> usize {
    allocator::bytes_held()
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn jinja_compile(source: Slice, reply: &Reply) -> *mut Template {
    let source = unsafe { source.to_vec() };
    match isolation::run(limits::time(0), || true, move || Template::compile(&source)) {
        Ok(template) => Box::into_raw(Box::new(template)),
        Err(fault) => {
            unsafe { reply.fail(&fault) };
            ptr::null_mut()
        }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn jinja_render(
    template: &Template,
    context: Slice,
    cancel: CancelCheck,
    reply: &Reply,
) {
    let context = unsafe { context.to_vec() };
    let (template, time) = (template.clone(), limits::time(context.len()));
    let is_wanted = || {
        cancel
            .is_wanted
            .is_none_or(|ask| unsafe { ask(cancel.user) })
    };
    match isolation::run(time, is_wanted, move || template.render(&context)) {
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
