//! The attributes of `toolcell-sdk`. Use them through that crate.

#![warn(missing_docs)]

mod expand;
mod function;
mod options;

use proc_macro::TokenStream;
use quote::quote;

/// Makes a function a tool. List it in [`export!`] as well.
///
/// The doc comment is the description, and the parameters are the arguments: an `Option` may be
/// left out, and each can have a doc comment and `#[serde]` or `#[schemars]` attributes.
///
/// | Return type | Result |
/// |---|---|
/// | `String`, `&str`, `()` | Text; `()` is `ok` |
/// | `Content`, `Vec<Content>`, `ToolResult` | As built |
/// | Any type with [`macro@data`], or a number, list or map | Structured content with an output schema |
/// | `Result<T, E>` | `T` as above; `Err` is an `isError` result with the error's text |
///
/// Options: `name = "..."`, `title = "..."`; the hints `read_only`, `destructive`, `idempotent` and
/// `open_world`, each alone or with `= false`; `input_schema = "JSON"` in place of the generated one;
/// and `extra = "JSON"` for further members of the list entry, such as `icons`. `page = include_str!("page.html")`
/// attaches a page for MCP Apps, and `ui = "JSON"` gives that page's `csp` and `permissions`.
#[proc_macro_attribute]
pub fn tool(options: TokenStream, function: TokenStream) -> TokenStream {
    expand::item(options::Kind::Tool, options.into(), function.into()).into()
}

/// Makes a function a resource, or a resource template if its `uri` has `{variables}`.
///
/// Each parameter takes the variable of its name, through `FromStr`, and can have a
/// `#[complete(function)]` of the type `fn(&Completing) -> Vec<String>`. Return `String`, `Vec<u8>`,
/// `Contents` or `Vec<Contents>`, perhaps in an `Option` or a `Result`.
///
/// Options: `uri = "..."` (required), `mime_type`, `name`, `title` and `extra`.
#[proc_macro_attribute]
pub fn resource(options: TokenStream, function: TokenStream) -> TokenStream {
    expand::item(options::Kind::Resource, options.into(), function.into()).into()
}

/// Makes a function a prompt.
///
/// Parameters are read through `FromStr`, an `Option` may be left out, and each can have a doc
/// comment and a `#[complete(function)]`. Return `String`, `Content` or `Vec<Message>`, perhaps in
/// a `Result`.
///
/// Options: `name`, `title` and `extra`.
#[proc_macro_attribute]
pub fn prompt(options: TokenStream, function: TokenStream) -> TokenStream {
    expand::item(options::Kind::Prompt, options.into(), function.into()).into()
}

/// Lets a struct or an enum be an argument, a result or a form.
///
/// It derives `Serialize`, `Deserialize` and `JsonSchema`, with no need to depend on their crates.
#[proc_macro_attribute]
pub fn data(options: TokenStream, item: TokenStream) -> TokenStream {
    syn::parse_macro_input!(options as syn::parse::Nothing);
    let record = syn::parse(item.clone()).ok().and_then(expand::record);
    let item = proc_macro2::TokenStream::from(item);
    let derives = expand::derives();
    quote!(#[derive(::toolcell_sdk::serde::Serialize)] #derives #item #record).into()
}

/// Names the tools, resources and prompts of this component. Use it once in a crate.
///
/// `instructions = "..."` among them tells the model how to use them, and `needs = [...]` lists what the component
/// asks the operator for.
#[proc_macro]
pub fn export(functions: TokenStream) -> TokenStream {
    expand::export(functions.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}
