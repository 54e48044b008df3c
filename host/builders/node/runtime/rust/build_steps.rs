//! What the builder has the runtime do, outside any cell. It calls these exports of the core module directly.

use crate::internal::{self, format_caught_error};
use rquickjs::{CatchResultExt, Ctx, Module, Value, qjs};
use std::ffi::CString;

/// The patched engine calls this, to keep less of the text of the library's functions.
#[unsafe(no_mangle)]
extern "C" fn toolcell_is_loading_library() -> bool {
    internal::is_wizer_active()
}

/// An error's text, or a result.
#[repr(C)]
struct Outcome {
    is_error: u32,
    address: *const u8,
    length: usize,
}

impl Outcome {
    fn leak(result: Result<&'static [u8], String>) -> *const Self {
        let (is_error, bytes) = result.map_or_else(|why| (1, why.leak().as_bytes()), |bytes| (0, bytes));
        Box::leak(Box::new(Self { is_error, address: bytes.as_ptr(), length: bytes.len() }))
    }
}

/// # Safety
///
/// The bytes must come from `cabi_realloc`, and are taken over.
unsafe fn take(address: *mut u8, length: usize) -> Vec<u8> {
    // SAFETY: the caller's contract.
    unsafe { Vec::from_raw_parts(address, length, length) }
}

/// Loads Node's modules and then the bundle of `src/`, for the snapshot.
#[unsafe(no_mangle)]
unsafe extern "C" fn toolcell_initialize(address: *mut u8, length: usize) -> *const Outcome {
    // SAFETY: the builder allocates its arguments so.
    let source = unsafe { take(address, length) };
    let loaded = internal::wizer_initialize(|ctx| {
        let module = Module::evaluate(ctx.clone(), "node:internal/toolcell", source);
        module.and_then(|promise| promise.finish::<()>()).catch(&ctx).map_err(format_caught_error)
    });
    Outcome::leak(loaded.map(|()| &[][..]))
}

/// Runs a script in the runtime as the snapshot has it, for another snapshot. It gives the script's value, which is text.
#[unsafe(no_mangle)]
unsafe extern "C" fn toolcell_load_ahead(address: *mut u8, length: usize) -> *const Outcome {
    // SAFETY: the builder allocates its arguments so.
    let source = unsafe { take(address, length) };
    Outcome::leak(internal::before_start(|ctx| {
        let text = ctx.eval::<String, _>(source).catch(&ctx).map_err(format_caught_error)?;
        ctx.run_gc();
        Ok(text.leak().as_bytes())
    }))
}

/// Compiles a script to bytecode. None of it runs.
#[unsafe(no_mangle)]
unsafe extern "C" fn toolcell_compile(
    name: *mut u8,
    name_length: usize,
    source: *mut u8,
    source_length: usize,
) -> *const Outcome {
    // SAFETY: the builder allocates its arguments so.
    let (name, source) = unsafe { (take(name, name_length), take(source, source_length)) };
    let context = rquickjs::Runtime::new().and_then(|runtime| rquickjs::Context::full(&runtime));
    let context = Box::leak(Box::new(context.expect("there is memory for a context")));
    Outcome::leak(context.with(|ctx| compile(&ctx, name, source).catch(&ctx).map_err(format_caught_error)))
}

fn compile(ctx: &Ctx, name: Vec<u8>, mut source: Vec<u8>) -> rquickjs::Result<&'static [u8]> {
    let (raw, name, length) = (ctx.as_raw().as_ptr(), CString::new(name)?, source.len());
    source.push(0);
    let flags = qjs::JS_EVAL_TYPE_GLOBAL | qjs::JS_EVAL_FLAG_COMPILE_ONLY;
    // SAFETY: both texts end in a zero, and the buffer that QuickJS returns is never freed.
    unsafe {
        qjs::JS_SetMaxStackSize(qjs::JS_GetRuntime(raw), crate::JS_STACK_BYTES as _);
        let script = qjs::JS_Eval(raw, source.as_ptr().cast(), length as _, name.as_ptr(), flags as _);
        let script = Value::from_raw(ctx.clone(), script);
        if script.is_exception() {
            return Err(rquickjs::Error::Exception);
        }
        let mut size = 0;
        let bytes = qjs::JS_WriteObject(raw, &mut size, script.as_raw(), qjs::JS_WRITE_OBJ_BYTECODE as _);
        if bytes.is_null() { Err(rquickjs::Error::Exception) } else { Ok(std::slice::from_raw_parts(bytes, size as _)) }
    }
}
