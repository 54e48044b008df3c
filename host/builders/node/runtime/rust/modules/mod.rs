//! The module `toolcell:native`, which `src/native.d.ts` declares. wasm-rquickjs calls the two functions here.

mod async_context;
mod dates;
mod locales;
pub(crate) mod modes;
mod numbers;
mod parts;
pub(crate) mod process;
mod text;
mod time_zone;

use rquickjs::loader::{BuiltinResolver, ModuleLoader};
use rquickjs::module::{Declarations, Exports, ModuleDef};
use rquickjs::prelude::{Async, Func};
use rquickjs::{Ctx, Object, Result};

const NAME: &str = "toolcell:native";

pub(crate) fn add_native_module_resolvers(resolver: BuiltinResolver) -> BuiltinResolver {
    resolver.with_module(NAME)
}

pub(crate) fn module_loader() -> ModuleLoader {
    ModuleLoader::default().with_module(NAME, Native)
}

struct Native;

impl ModuleDef for Native {
    fn declare(declarations: &Declarations) -> Result<()> {
        declarations.declare("default").map(drop)
    }

    fn evaluate<'js>(ctx: &Ctx<'js>, exports: &Exports<'js>) -> Result<()> {
        let native = Object::new(ctx.clone())?;
        native.set("stdinArrives", Func::from(Async(process::stdin_arrives)))?;
        native.set("readStdin", Func::from(process::read_stdin))?;
        native.set("write", Func::from(process::write))?;
        native.set("exit", Func::from(process::exit))?;
        native.set("settle", Func::from(process::settle))?;
        native.set("hasJobs", Func::from(process::has_jobs))?;
        native.set("limitStack", Func::from(process::limit_stack))?;
        native.set("runBytecode", Func::from(process::run_bytecode))?;
        native.set("bindReactionsWith", Func::from(async_context::bind_reactions_with))?;
        native.set("zoneName", Func::from(time_zone::name))?;
        native.set("zoneNames", Func::from(time_zone::names))?;
        native.set("readZoneWith", Func::from(time_zone::read_with))?;
        native.set("formatDate", Func::from(dates::format))?;
        native.set("localeForms", Func::from(locales::forms))?;
        native.set("localeFallbacks", Func::from(locales::fallbacks))?;
        native.set("roundNumber", Func::from(numbers::round))?;
        native.set("formatDigits", Func::from(numbers::format_digits))?;
        native.set("formatInStyle", Func::from(numbers::format_in_style))?;
        native.set("compactExponent", Func::from(numbers::compact_exponent))?;
        native.set("compare", Func::from(text::compare))?;
        native.set("pluralCategory", Func::from(text::plural_category))?;
        native.set("pluralCategories", Func::from(text::plural_categories))?;
        native.set("formatList", Func::from(text::format_list))?;
        native.set("formatRelativeTime", Func::from(text::format_relative_time))?;
        exports.export("default", native).map(drop)
    }
}

/// Turns an error of ICU4X's or jiff's into the exception that `Intl` has for bad input.
trait OrRangeError<T> {
    fn or_range_error(self, ctx: &Ctx) -> Result<T>;
}

impl<T, E: std::fmt::Debug> OrRangeError<T> for std::result::Result<T, E> {
    fn or_range_error(self, ctx: &Ctx) -> Result<T> {
        self.map_err(|error| rquickjs::Exception::throw_range(ctx, &format!("Intl cannot use this value: {error:?}")))
    }
}
