//! Runs a command in a sandbox through libhutch, with no service.
//!
//!     rustc --edition 2021 answer.rs -C link-args="$(pkg-config --libs hutch)" && ./answer

use std::ffi::{c_void, CStr};
use std::io::{stdout, Write};
use std::mem::size_of;
use std::os::raw::c_char;
use std::ptr::{null, null_mut};

// A binding needs only the first fields of each struct of <hutch/hutch_c.h>.
#[repr(C)]
struct Error {
    code: *const c_char,
    message: *const c_char,
}

#[repr(C)]
struct SandboxOptions {
    size: usize,
    image: *const u8,
    memory: u64,
    cpus: u64,
    flags: u64,
}

#[repr(C)]
struct Command {
    size: usize,
    shell: *const u8,
}

#[repr(C)]
struct Outcome {
    exit_code: i32,
    signal: i32,
    out: *const u8,
    out_size: usize,
}

const EPHEMERAL: u64 = 1;

type Handle = *mut c_void;

extern "C" {
    fn hutch_free(object: *const c_void);
    fn hutch_home_open(options: *const c_void, home: &mut Handle) -> *mut Error;
    fn hutch_sandbox_create(
        home: Handle,
        options: &SandboxOptions,
        cancel: Handle,
        sandbox: &mut Handle,
    ) -> *mut Error;
    fn hutch_run(
        sandbox: Handle,
        command: &Command,
        input: *const u8,
        input_size: usize,
        cancel: Handle,
        result: &mut Handle,
    ) -> *mut Error;
}

struct Owned(Handle);

impl Drop for Owned {
    fn drop(&mut self) {
        unsafe { hutch_free(self.0) }
    }
}

/// Makes a call that gives one result.
fn made_by(call: impl FnOnce(&mut Handle) -> *mut Error) -> Result<Owned, String> {
    let mut made = Owned(null_mut());
    let error = call(&mut made.0);
    let _owned_error = Owned(error.cast());
    match unsafe { error.as_ref() } {
        None => Ok(made),
        Some(error) => Err(unsafe { CStr::from_ptr(error.message) }
            .to_string_lossy()
            .into()),
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let options = SandboxOptions {
        size: size_of::<SandboxOptions>(),
        image: b"minimal\0".as_ptr(),
        memory: 256 << 20,
        cpus: 1,
        flags: EPHEMERAL,
    };
    let command = Command {
        size: size_of::<Command>(),
        shell: b"read n; echo $((n * 7))\0".as_ptr(),
    };
    unsafe {
        let home = made_by(|home| hutch_home_open(null(), home))?;
        let sandbox = made_by(|made| hutch_sandbox_create(home.0, &options, null_mut(), made))?;
        let ran =
            made_by(|ran| hutch_run(sandbox.0, &command, b"6\n".as_ptr(), 2, null_mut(), ran))?;
        let outcome = &*ran.0.cast::<Outcome>();
        stdout().write_all(std::slice::from_raw_parts(outcome.out, outcome.out_size))?;
    }
    Ok(())
}
