//! What a process has and wasm-rquickjs lacks: standard input, an exit status and a bounded stack.

use crate::internal::runtime_services::run_process_turn_checkpoint;
use rquickjs::{Ctx, Error, Result, TypedArray, Value, qjs};
use std::ffi::{CString, c_char};
use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use wasip2::io::streams::InputStream;
use wstd::runtime::AsyncPollable;

const CHUNK: u64 = 64 * 1024;

thread_local! {
    static STDIN: &'static (InputStream, AsyncPollable) = {
        let stream = wasip2::cli::stdin::get_stdin();
        let readable = AsyncPollable::new(stream.subscribe());
        Box::leak(Box::new((stream, readable)))
    };
}

/// Ends once a read would not have to wait.
pub(super) async fn stdin_arrives() {
    STDIN.with(|stdin| &stdin.1).wait_for().await;
}

/// Gives nothing at the end of the input. Unless it `waits`, it may give no bytes before that.
pub(super) fn read_stdin(ctx: Ctx<'_>, waits: bool) -> Result<Option<TypedArray<'_, u8>>> {
    let read = if waits { InputStream::blocking_read } else { InputStream::read };
    STDIN.with(|stdin| read(&stdin.0, CHUNK)).ok().map(|bytes| TypedArray::new_copy(ctx, bytes)).transpose()
}

/// `data` is a string, or bytes.
pub(super) fn write(descriptor: u8, data: Value) -> Result<()> {
    let send = |bytes: &[u8]| match descriptor {
        1 => std::io::stdout().write_all(bytes).and_then(|()| std::io::stdout().flush()),
        _ => std::io::stderr().write_all(bytes),
    };
    Ok(match data.as_string() {
        Some(text) => send(text.clone().to_cstring()?.as_bytes()),
        None => {
            let array = TypedArray::<u8>::from_value(data)?;
            // SAFETY: no JavaScript runs while the bytes are in use.
            send(unsafe { array.as_bytes() }.unwrap_or_default())
        }
    }?)
}

/// WASI 0.2 tells only success from failure.
pub(super) fn exit(status: i32) {
    wasip2::cli::exit::exit(if status == 0 { Ok(()) } else { Err(()) });
}

/// Runs the callbacks of `process.nextTick` and of promises, as Node does after each timer.
pub(super) fn settle(ctx: Ctx) -> Result<()> {
    run_process_turn_checkpoint(&ctx).map(drop)
}

pub(super) fn has_jobs(ctx: Ctx) -> bool {
    // SAFETY: the context is alive.
    unsafe { qjs::JS_IsJobPending(qjs::JS_GetRuntime(ctx.as_raw().as_ptr())) }
}

pub(super) fn limit_stack(ctx: Ctx) {
    // SAFETY: the context is alive.
    unsafe { qjs::JS_SetMaxStackSize(qjs::JS_GetRuntime(ctx.as_raw().as_ptr()), crate::JS_STACK_BYTES as _) }
}

/// The patched library calls this. The C library would ask the host whether the folder is there, in each fresh instance.
pub(crate) fn change_folder(path: &Path) -> std::io::Result<()> {
    unsafe extern "C" {
        static mut __wasilibc_cwd: *const c_char;
    }
    static HAS_CHANGED: AtomicBool = AtomicBool::new(false);
    if HAS_CHANGED.swap(true, Relaxed) {
        return std::env::set_current_dir(path);
    }
    // SAFETY: there is one thread. The library frees only a path that it has allocated, and has allocated none yet.
    unsafe { __wasilibc_cwd = CString::new(path.as_os_str().as_encoded_bytes())?.into_raw() };
    Ok(())
}

fn read_exactly(length: usize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(length);
    while bytes.len() < length
        && let Ok(more) = STDIN.with(|stdin| stdin.0.blocking_read((length - bytes.len()) as u64))
    {
        bytes.extend(more);
    }
    bytes
}

/// Gives the value of the script that `toolcell_compile` has made this file of. A tool is sent it, unless it is long.
pub(super) fn run_bytecode(ctx: Ctx<'_>, path: String, is_sent: bool) -> Result<Value<'_>> {
    let length = is_sent.then(|| read_exactly(4).try_into().map_or(0, u32::from_le_bytes)).filter(|length| *length > 0);
    let bytes = length.map_or_else(|| std::fs::read(path), |length| Ok(read_exactly(length as usize)))?;
    let raw = ctx.as_raw().as_ptr();
    // SAFETY: QuickJS does not check bytecode. What a file's author can break with it is their own cell's memory.
    let value = unsafe {
        let script = qjs::JS_ReadObject(raw, bytes.as_ptr(), bytes.len() as _, qjs::JS_READ_OBJ_BYTECODE as _);
        drop(bytes);
        Value::from_raw(ctx, if qjs::JS_IsException(script) { script } else { qjs::JS_EvalFunction(raw, script) })
    };
    if value.is_exception() { Err(Error::Exception) } else { Ok(value) }
}
