//! Lets JavaScript wrap each callback of a promise at the moment when it is registered, those of `await` too.

use rquickjs::{Function, Persistent, Value, qjs};
use std::cell::RefCell;
use std::ptr::NonNull;

thread_local! {
    static BINDER: RefCell<Option<Persistent<Function<'static>>>> = const { RefCell::new(None) };
}

pub(super) fn bind_reactions_with(binder: Persistent<Function<'static>>) {
    BINDER.set(Some(binder));
}

/// The patched engine calls this. It gives a new reference to `handler`, or to a wrapper of it.
#[unsafe(no_mangle)]
unsafe extern "C" fn toolcell_bind_reaction(raw: NonNull<qjs::JSContext>, handler: qjs::JSValue) -> qjs::JSValue {
    // SAFETY: the engine passes its own context and a value that is alive.
    unsafe {
        let Some(binder) = BINDER.with_borrow(Clone::clone) else { return qjs::JS_DupValue(raw.as_ptr(), handler) };
        let ctx = rquickjs::Ctx::from_raw(raw);
        let handler = Value::from_raw(ctx.clone(), qjs::JS_DupValue(raw.as_ptr(), handler));
        let bound = binder.restore(&ctx).and_then(|binder| binder.call::<_, Value>((handler.clone(),)));
        // Only a full stack makes the binder fail, and the engine expects no exception here.
        let bound = bound.inspect_err(|_| drop(ctx.catch())).unwrap_or(handler);
        qjs::JS_DupValue(raw.as_ptr(), bound.as_raw())
    }
}
