//! The common signatures on bytes and text, called without a `Val` for each byte.
//!
//! A call on stdio that passes 1 MiB each way takes 10 ms by this path, and 127 ms without it. Those are the medians of
//! 33 calls of the test guest's `invert`, with the two paths taking turns.
//!
//! Every pair of parameters and result below is compiled on its own, so the lists stay short.

use super::encode::Output;
use super::{Argument, Function, Integer, Type};
use crate::instance::Store;
use futures_util::future::BoxFuture;
use wasmtime::component::{ComponentNamedList, Func, Lift, Lower, Val};
use wasmtime::error::Context;

type Path = for<'a> fn(&'a mut Store, Func, Vec<Argument>) -> BoxFuture<'a, wasmtime::Result<Output>>;
type Bytes = Vec<u8>;

pub(super) fn path(function: &Function) -> Option<Path> {
    const U32: Type = Type::Integer(Integer::U32);
    let result = function.result.as_ref().filter(|_| !function.returns_streams)?;
    match function.params.as_slice() {
        [] => returning::<()>(result),
        [(_, Type::String)] => returning::<(String,)>(result),
        [(_, U32)] => returning::<(u32,)>(result),
        [(_, Type::Bytes)] => returning::<(Bytes,)>(result),
        [(_, Type::Bytes), (_, Type::Bytes)] => returning::<(Bytes, Bytes)>(result),
        [(_, Type::Bytes), (_, Type::String)] => returning::<(Bytes, String)>(result),
        [(_, Type::String), (_, Type::Bytes)] => returning::<(String, Bytes)>(result),
        [(_, Type::Bytes), (_, U32)] => returning::<(Bytes, u32)>(result),
        [(_, Type::Bytes), (_, U32), (_, U32)] => returning::<(Bytes, u32, u32)>(result),
        _ => None,
    }
}

fn returning<P: Params>(result: &Type) -> Option<Path> {
    match result {
        Type::Bytes => Some(call::<P, Bytes>),
        Type::String => Some(call::<P, String>),
        Type::Integer(Integer::U32) => Some(call::<P, u32>),
        Type::Integer(Integer::U64) => Some(call::<P, u64>),
        Type::Result(Some(ok), Some(err)) => match (&**ok, &**err) {
            (Type::Bytes, Type::String) => Some(call::<P, Result<Bytes, String>>),
            (Type::String, Type::String) => Some(call::<P, Result<String, String>>),
            _ => None,
        },
        _ => None,
    }
}

fn call<P: Params, R: Returnable>(
    store: &mut Store,
    export: Func,
    arguments: Vec<Argument>,
) -> BoxFuture<'_, wasmtime::Result<Output>> {
    let params = P::take(arguments.into_iter()).context("the arguments do not have their declared types");
    let export = export.typed::<P, (R,)>(&*store);
    Box::pin(async move { Ok(export?.call_async(store, params?).await?.0.returned()) })
}

trait Param: Sized {
    fn take(argument: Argument) -> Option<Self>;
}

macro_rules! param {
    ($($ty:ty: $pattern:pat => $value:ident,)*) => {$(
        impl Param for $ty {
            fn take(argument: Argument) -> Option<Self> {
                if let $pattern = argument { Some($value) } else { None }
            }
        }
    )*};
}

param! {
    Bytes: Argument::Bytes(bytes) => bytes,
    String: Argument::Value(Val::String(text)) => text,
    u32: Argument::Value(Val::U32(number)) => number,
}

trait Params: ComponentNamedList + Lower + Sized + Send + Sync + 'static {
    fn take(arguments: std::vec::IntoIter<Argument>) -> Option<Self>;
}

macro_rules! params {
    ($(($($name:ident)*))*) => {$(
        impl<$($name: Param + Lower + Send + Sync + 'static),*> Params for ($($name,)*) {
            fn take(mut arguments: std::vec::IntoIter<Argument>) -> Option<Self> {
                let params = ($($name::take(arguments.next()?)?,)*);
                arguments.next().is_none().then_some(params)
            }
        }
    )*};
}

params!(() (A) (A B) (A B C));

trait Returnable: Lift + Send + Sync + 'static {
    fn returned(self) -> Output;
}

macro_rules! output {
    ($($ty:ty: $convert:expr,)*) => {$(
        impl Returnable for $ty {
            fn returned(self) -> Output {
                $convert(self)
            }
        }
    )*};
}

output! {
    Bytes: Output::Bytes,
    String: |text| Output::Value(Some(Val::String(text))),
    u32: |number| Output::Value(Some(Val::U32(number))),
    u64: |number| Output::Value(Some(Val::U64(number))),
}

impl<T: Returnable> Returnable for Result<T, String> {
    fn returned(self) -> Output {
        // The encoder takes the `ok` off a result anyway.
        self.map_or_else(|text| Output::Value(Some(Val::Result(Err(Some(Val::String(text).into()))))), T::returned)
    }
}
