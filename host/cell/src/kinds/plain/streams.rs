//! A returned `stream` becomes a list, and a `future` its value.
//!
//! Wasmtime reads them only as a type that is known when toolcell is compiled. So there is a list of those here.

use super::encode::Output;
use super::{Integer, Type};
use crate::instance::{Collector, Store};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, try_join_all};
use wasmtime::component::{FutureAny, Lift, StreamAny, Val};
use wasmtime::error::Context;

const READABLE: &str = "numbers, booleans, characters, strings, `list<u8>`, `list<string>`, \
    and `result` with one of the last three or nothing, and a string for its error";

type Pending = BoxFuture<'static, wasmtime::Result<Val>>;

/// What a stream or a future can hold.
trait Item: Lift + Unpin + 'static {
    fn ty() -> Option<Type>;

    fn heap_size(&self) -> usize {
        0
    }

    /// The memory that it takes as a `Val`, beyond what it has taken so far.
    fn growth(&self) -> usize {
        size_of::<Val>()
    }

    fn into_val(self) -> Option<Val>;
}

macro_rules! plain_items {
    ($($rust:ty: $case:ident, $ty:expr;)*) => {$(
        impl Item for $rust {
            fn ty() -> Option<Type> {
                Some($ty)
            }

            fn into_val(self) -> Option<Val> {
                Some(Val::$case(self))
            }
        }
    )*};
}

plain_items! {
    bool: Bool, Type::Bool;
    u8: U8, Type::Integer(Integer::U8);
    u16: U16, Type::Integer(Integer::U16);
    u32: U32, Type::Integer(Integer::U32);
    u64: U64, Type::Integer(Integer::U64);
    i8: S8, Type::Integer(Integer::S8);
    i16: S16, Type::Integer(Integer::S16);
    i32: S32, Type::Integer(Integer::S32);
    i64: S64, Type::Integer(Integer::S64);
    f32: Float32, Type::F32;
    f64: Float64, Type::F64;
    char: Char, Type::Char;
}

impl Item for () {
    fn ty() -> Option<Type> {
        None
    }

    fn into_val(self) -> Option<Val> {
        None
    }
}

impl Item for String {
    fn ty() -> Option<Type> {
        Some(Type::String)
    }

    fn heap_size(&self) -> usize {
        self.len()
    }

    fn into_val(self) -> Option<Val> {
        Some(Val::String(self))
    }
}

impl<T: Item> Item for Vec<T> {
    fn ty() -> Option<Type> {
        T::ty().map(Type::list_of)
    }

    fn heap_size(&self) -> usize {
        size_of_val(self.as_slice()) + self.iter().map(T::heap_size).sum::<usize>()
    }

    fn growth(&self) -> usize {
        size_of::<Val>() + self.iter().map(T::growth).sum::<usize>()
    }

    fn into_val(self) -> Option<Val> {
        Some(Val::List(self.into_iter().filter_map(T::into_val).collect()))
    }
}

impl<T: Item> Item for Result<T, String> {
    fn ty() -> Option<Type> {
        Some(Type::Result(T::ty().map(Box::new), Some(Type::String.into())))
    }

    fn heap_size(&self) -> usize {
        self.as_ref().map_or_else(String::len, T::heap_size)
    }

    fn growth(&self) -> usize {
        size_of::<Val>() + self.as_ref().map_or(size_of::<Val>(), T::growth)
    }

    fn into_val(self) -> Option<Val> {
        Some(Val::Result(self.map(|ok| ok.into_val().map(Box::new)).map_err(|text| Some(Val::String(text).into()))))
    }
}

struct ItemType {
    ty: fn() -> Option<Type>,
    /// It gives `None` for a stream or a future of another type.
    read: fn(&mut Store, &Collector, &Val) -> Option<wasmtime::Result<Pending>>,
}

macro_rules! item_types {
    ($($item:ty),*) => { &[$(ItemType { ty: <$item>::ty, read: read::<$item> }),*] };
}

#[rustfmt::skip]
const ITEM_TYPES: &[ItemType] = item_types![
    bool, u8, u16, u32, u64, i8, i16, i32, i64, f32, f64, char, String, Vec<u8>, Vec<String>,
    Result<(), String>, Result<String, String>, Result<Vec<u8>, String>, Result<Vec<String>, String>
];

pub(super) fn check_item(item: Option<Type>) -> Result<Type, String> {
    let readable = item.filter(|item| ITEM_TYPES.iter().any(|known| (known.ty)().as_ref() == Some(item)));
    readable.ok_or_else(|| format!("it has a stream or a future that cannot be read; only those of {READABLE} can"))
}

fn read<T: Item>(store: &mut Store, collector: &Collector, value: &Val) -> Option<wasmtime::Result<Pending>> {
    let (collected, is_stream) = match value.clone() {
        Val::Stream(any) => (collector.stream(store, StreamAny::try_into_stream_reader(any).ok()?, T::heap_size), true),
        Val::Future(any) => {
            (collector.future(store, FutureAny::try_into_future_reader(any).ok()?, T::heap_size), false)
        }
        _ => return None,
    };
    let collector = collector.clone();
    Some(collected.map(|collected| {
        let value = async move {
            let mut items = collected.await?;
            collector.pay(0, items.growth())?;
            let value = if is_stream { items.into_val() } else { items.pop().and_then(T::into_val) };
            value.context("a future has ended without a value")
        };
        value.boxed()
    }))
}

/// Runs the guest until each stream and future in `returned` has ended, and puts what they held in their places.
pub(super) async fn collect(store: &mut Store, collector: &Collector, mut returned: Val) -> wasmtime::Result<Output> {
    let outermost = if let Val::Result(Ok(Some(inner))) = &returned { inner } else { &returned };
    if let Val::Stream(any) = outermost
        && let Ok(bytes) = any.clone().try_into_stream_reader()
    {
        let collected = collector.bytes(store, bytes)?;
        return Ok(Output::Bytes(store.run_concurrent(async |_| collected.await).await??));
    }
    let mut places = Vec::new();
    find_places(&mut returned, &mut places);
    // All are read at once, as the guest may write to them in any order.
    let start = |place: &&mut Val| {
        ITEM_TYPES
            .iter()
            .find_map(|known| (known.read)(store, collector, place))
            .context("a stream has an unknown type")?
    };
    let pending = try_join_all(places.iter().map(start).collect::<wasmtime::Result<Vec<_>>>()?);
    let values = store.run_concurrent(async |_| pending.await).await??;
    places.into_iter().zip(values).for_each(|(place, value)| *place = value);
    Ok(Output::Value(Some(returned)))
}

fn find_places<'a>(value: &'a mut Val, places: &mut Vec<&'a mut Val>) {
    match value {
        Val::Stream(_) | Val::Future(_) => places.push(value),
        Val::List(items) | Val::Tuple(items) => items.iter_mut().for_each(|item| find_places(item, places)),
        Val::Record(fields) => fields.iter_mut().for_each(|(_, field)| find_places(field, places)),
        Val::Variant(_, Some(inner)) | Val::Option(Some(inner)) | Val::Result(Ok(Some(inner)) | Err(Some(inner))) => {
            find_places(inner, places)
        }
        _ => {}
    }
}
