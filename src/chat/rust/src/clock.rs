//! `strftime_now`. Python hands the format to the C library, and so does this.

use std::ffi::CString;
use std::time::{SystemTime, UNIX_EPOCH};

use minijinja::Error;

use crate::arguments::invalid;

const RESULT_BYTES: usize = 4096;

pub fn strftime_now(format: &str) -> Result<String, Error> {
    let now = SystemTime::now().duration_since(UNIX_EPOCH);
    let now = now.unwrap_or_default();
    // The last character tells an empty result from one that didn't fit.
    let format = CString::new(expand_pythons_own(format, now.subsec_micros()) + ".")
        .map_err(|_| invalid("the format of strftime_now has a NUL"))?;
    let mut result = [0u8; RESULT_BYTES];
    // SAFETY: zeroes are a valid `tm`, and each pointer is to memory of the size that is passed.
    let size = unsafe {
        let mut local: libc::tm = std::mem::zeroed();
        libc::localtime_r(&(now.as_secs() as libc::time_t), &mut local);
        let out = result.as_mut_ptr().cast();
        libc::strftime(out, RESULT_BYTES, format.as_ptr(), &local)
    };
    match result[..size].split_last() {
        Some((_, text)) => Ok(String::from_utf8_lossy(text).into()),
        None => Err(invalid(format!(
            "strftime_now writes more than {RESULT_BYTES} bytes"
        ))),
    }
}

/// Python adds %f, and its `datetime.now()` has no zone for %z and %Z to name.
fn expand_pythons_own(format: &str, microseconds: u32) -> String {
    let expand = |part: &str| {
        let with_fraction = part.replace("%f", &format!("{microseconds:06}"));
        with_fraction.replace("%z", "").replace("%Z", "")
    };
    let parts: Vec<String> = format.split("%%").map(expand).collect();
    parts.join("%%")
}
