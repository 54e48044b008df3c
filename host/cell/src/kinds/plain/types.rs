//! The WIT types that JSON can carry.

use serde::{Deserialize, Serialize};
use std::fmt;
use wasmtime::component::{Val, types as wit};

/// A schema takes up to four levels of JSON for each level of a type.
const MAX_DEPTH: usize = 20;
/// Types can share parts, so a small component can describe one of any size. This bounds a
/// function's types and names, written out.
const MAX_SIZE: usize = 64 * 1024;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Type {
    Bool,
    Integer(Integer),
    F32,
    F64,
    Char,
    String,
    /// `list<u8>`.
    Bytes,
    List(Box<Type>),
    Tuple(Vec<Type>),
    Record(Vec<(String, Type)>),
    Enum(Vec<String>),
    Flags(Vec<String>),
    Variant(Vec<(String, Option<Type>)>),
    Option(Box<Type>),
    Result(Option<Box<Type>>, Option<Box<Type>>),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Integer {
    U8,
    U16,
    U32,
    U64,
    S8,
    S16,
    S32,
    S64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Function {
    /// Its name as a tool.
    pub tool: String,
    pub interface: Option<String>,
    pub name: String,
    pub params: Vec<(String, Type)>,
    /// A stream in it is given as a list, and a future as its value.
    pub result: Option<Type>,
    pub returns_streams: bool,
}

impl Integer {
    pub fn bounds(self) -> (i64, u64) {
        match self {
            Self::U8 => (0, u8::MAX.into()),
            Self::U16 => (0, u16::MAX.into()),
            Self::U32 => (0, u32::MAX.into()),
            Self::U64 => (0, u64::MAX),
            Self::S8 => (i8::MIN.into(), i8::MAX as u64),
            Self::S16 => (i16::MIN.into(), i16::MAX as u64),
            Self::S32 => (i32::MIN.into(), i32::MAX as u64),
            Self::S64 => (i64::MIN, i64::MAX as u64),
        }
    }
}

impl Type {
    pub(super) fn list_of(item: Self) -> Self {
        if item == Self::Integer(Integer::U8) { Self::Bytes } else { Self::List(item.into()) }
    }

    /// The cases of a type that JSON writes as `{"tag": ..., "val": ...}`.
    pub(super) fn cases(&self) -> Option<Vec<(&str, Option<&Self>)>> {
        match self {
            Self::Variant(cases) => Some(cases.iter().map(|(name, ty)| (name.as_str(), ty.as_ref())).collect()),
            Self::Result(ok, err) => Some(vec![("ok", ok.as_deref()), ("err", err.as_deref())]),
            // Null could stand for either level.
            Self::Option(inner) if matches!(**inner, Self::Option(_)) => {
                Some(vec![("none", None), ("some", Some(inner))])
            }
            _ => None,
        }
    }

    pub(super) fn has_lists(&self) -> bool {
        match self {
            Self::Bytes | Self::List(_) => true,
            Self::Tuple(types) => types.iter().any(Self::has_lists),
            Self::Record(fields) => fields.iter().any(|(_, ty)| ty.has_lists()),
            Self::Option(inner) => inner.has_lists(),
            _ => self.cases().into_iter().flatten().filter_map(|(_, ty)| ty).any(Self::has_lists),
        }
    }
}

impl Function {
    /// The error says what JSON cannot carry.
    ///
    /// `check_item` says why a stream or a future of some type cannot be read.
    pub(super) fn of(
        interface: Option<&str>,
        name: &str,
        ty: &wit::ComponentFunc,
        check_item: CheckItem,
    ) -> Result<Self, String> {
        let mut import = Import { room: MAX_SIZE, check_item, has_streams: false };
        let params = ty
            .params()
            .map(|(name, ty)| Ok((import.name(name)?, import.ty(&ty, 0)?)))
            .collect::<Result<_, String>>()?;
        if import.has_streams {
            return Err("it takes a stream or a future, which JSON cannot carry; have it take a list or a value".into());
        }
        let result = ty.results().next().map(|ty| import.ty(&ty, 0)).transpose()?;
        let (interface, returns_streams) = (interface.map(Into::into), import.has_streams);
        Ok(Self { tool: name.into(), interface, name: name.into(), params, result, returns_streams })
    }
}

type CheckItem = fn(Option<Type>) -> Result<Type, String>;

struct Import {
    room: usize,
    check_item: CheckItem,
    has_streams: bool,
}

impl Import {
    fn item(&mut self, ty: Option<wit::Type>, depth: usize) -> Result<Type, String> {
        // A stream inside another would pass for a list.
        self.has_streams = false;
        let item = ty.map(|ty| self.ty(&ty, depth)).transpose()?.filter(|_| !self.has_streams);
        self.has_streams = true;
        (self.check_item)(item)
    }

    fn name(&mut self, name: &str) -> Result<String, String> {
        self.room =
            self.room.checked_sub(16 + name.len()).ok_or("its types are too large for a schema; use simpler ones")?;
        Ok(name.to_owned())
    }

    fn ty(&mut self, ty: &wit::Type, depth: usize) -> Result<Type, String> {
        self.name("")?;
        if depth > MAX_DEPTH {
            return Err(format!("its types are nested deeper than {MAX_DEPTH} levels; use flatter ones"));
        }
        let depth = depth + 1;
        let cannot = |what: &str| {
            Err(format!("it takes or returns {what}, which JSON cannot carry; wrap it in a function on plain values"))
        };
        let mut optional = |ty: Option<wit::Type>| ty.map(|ty| self.ty(&ty, depth).map(Box::new)).transpose();
        Ok(match ty {
            wit::Type::Bool => Type::Bool,
            wit::Type::U8 => Type::Integer(Integer::U8),
            wit::Type::U16 => Type::Integer(Integer::U16),
            wit::Type::U32 => Type::Integer(Integer::U32),
            wit::Type::U64 => Type::Integer(Integer::U64),
            wit::Type::S8 => Type::Integer(Integer::S8),
            wit::Type::S16 => Type::Integer(Integer::S16),
            wit::Type::S32 => Type::Integer(Integer::S32),
            wit::Type::S64 => Type::Integer(Integer::S64),
            wit::Type::Float32 => Type::F32,
            wit::Type::Float64 => Type::F64,
            wit::Type::Char => Type::Char,
            wit::Type::String => Type::String,
            wit::Type::Result(result) => Type::Result(optional(result.ok())?, optional(result.err())?),
            wit::Type::List(list) => Type::list_of(self.ty(&list.ty(), depth)?),
            wit::Type::Stream(stream) => Type::list_of(self.item(stream.ty(), depth)?),
            wit::Type::Future(future) => self.item(future.ty(), depth)?,
            wit::Type::Option(option) => Type::Option(self.ty(&option.ty(), depth)?.into()),
            wit::Type::Tuple(tuple) => {
                Type::Tuple(tuple.types().map(|ty| self.ty(&ty, depth)).collect::<Result<_, _>>()?)
            }
            wit::Type::Enum(cases) => Type::Enum(cases.names().map(|name| self.name(name)).collect::<Result<_, _>>()?),
            wit::Type::Flags(flags) => {
                Type::Flags(flags.names().map(|name| self.name(name)).collect::<Result<_, _>>()?)
            }
            wit::Type::Record(record) => {
                let field = |field: wit::Field| Ok((self.name(field.name)?, self.ty(&field.ty, depth)?));
                Type::Record(record.fields().map(field).collect::<Result<_, String>>()?)
            }
            wit::Type::Variant(variant) => {
                let case =
                    |case: wit::Case| Ok((self.name(case.name)?, case.ty.map(|ty| self.ty(&ty, depth)).transpose()?));
                Type::Variant(variant.cases().map(case).collect::<Result<_, String>>()?)
            }
            wit::Type::Own(_) | wit::Type::Borrow(_) => return cannot("a resource"),
            _ => return cannot("a type newer than WASI 0.3"),
        })
    }
}

/// As WIT writes it, but for the members of records and variants, which the schema has.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let or_blank = |ty: &Option<Box<Self>>| ty.as_ref().map_or("_".into(), ToString::to_string);
        match self {
            Self::Bool | Self::F32 | Self::F64 | Self::Char | Self::String => {
                f.write_str(&format!("{self:?}").to_lowercase())
            }
            Self::Integer(integer) => f.write_str(&format!("{integer:?}").to_lowercase()),
            Self::Bytes => f.write_str("list<u8>"),
            Self::List(item) => write!(f, "list<{item}>"),
            Self::Option(inner) => write!(f, "option<{inner}>"),
            Self::Result(ok, err) => write!(f, "result<{}, {}>", or_blank(ok), or_blank(err)),
            Self::Tuple(types) => {
                write!(f, "tuple<{}>", types.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "))
            }
            Self::Record(_) => f.write_str("record"),
            Self::Enum(_) => f.write_str("enum"),
            Self::Flags(_) => f.write_str("flags"),
            Self::Variant(_) => f.write_str("variant"),
        }
    }
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let params: Vec<_> = self.params.iter().map(|(name, ty)| format!("{name}: {ty}")).collect();
        write!(f, "{}: func({})", self.name, params.join(", "))?;
        self.result.as_ref().map_or(Ok(()), |result| write!(f, " -> {result}"))
    }
}

/// The value of one parameter.
pub enum Argument {
    /// A `list<u8>`, which as a `Val` would take dozens of bytes for each.
    Bytes(Vec<u8>),
    Value(Val),
}

impl From<Argument> for Val {
    fn from(argument: Argument) -> Self {
        match argument {
            Argument::Bytes(bytes) => Self::List(bytes.into_iter().map(Self::U8).collect()),
            Argument::Value(value) => value,
        }
    }
}
