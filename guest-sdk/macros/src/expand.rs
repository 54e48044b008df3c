//! The code that the macros write.

use crate::function::{self, Parameter};
use crate::options::{Kind, Options};
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Error, Ident, ItemFn, Meta, MetaNameValue, Result, ReturnType, Token};

/// The function as it was written, and beside it the constant that `export!` lists.
pub(crate) fn item(kind: Kind, options: TokenStream, tokens: TokenStream) -> TokenStream {
    let Ok(mut function) = syn::parse2::<ItemFn>(tokens.clone()) else {
        let error = Error::new_spanned(&tokens, "this attribute goes on a function").into_compile_error();
        return quote!(#tokens #error);
    };
    let attributes = function::take_attributes(&mut function);
    let value = Options::parse(kind, options)
        .and_then(|options| entry(kind, &options, &function, &function::parameters(kind, &function, attributes)?))
        .unwrap_or_else(Error::into_compile_error);
    let (visibility, constant) = (&function.vis, constant(&function.sig.ident));
    quote! {
        #function

        #[doc(hidden)]
        #[allow(non_upper_case_globals, reason = "it is named after the function")]
        #visibility const #constant: ::toolcell_sdk::__private::Item = { #value };
    }
}

pub(crate) fn export(tokens: TokenStream) -> Result<TokenStream> {
    let (mut paths, mut methods) = (Vec::new(), Vec::new());
    for entry in Punctuated::<Meta, Token![,]>::parse_terminated.parse2(tokens)? {
        match entry {
            Meta::Path(mut path) => {
                path.segments.last_mut().into_iter().for_each(|last| last.ident = constant(&last.ident));
                paths.push(path);
            }
            Meta::NameValue(MetaNameValue { path, value, .. }) if path.is_ident("instructions") => {
                methods.push(quote! {
                    fn instructions() -> ::core::option::Option<::std::string::String> {
                        ::core::option::Option::Some((#value).into())
                    }
                })
            }
            Meta::NameValue(MetaNameValue { path, value, .. }) if path.is_ident("needs") => {
                methods.push(quote!(fn needs() -> ::std::vec::Vec<::toolcell_sdk::Need> { (#value).into() }));
            }
            other => {
                return Err(Error::new_spanned(other, "expected a function, `instructions = ...` or `needs = [...]`"));
            }
        }
    }
    Ok(quote! {
        const _: () = {
            use ::toolcell_sdk::__private::{Item, Items, Server};

            struct __Component;
            impl Items for __Component {
                const ALL: &'static [Item] = &[#(#paths),*];
                #(#methods)*
            }
            type __Server = Server<__Component>;

            #[cfg(target_arch = "wasm32")]
            ::toolcell_sdk::__private::bindings::export_server!(__Server with_types_in ::toolcell_sdk::__private::bindings);
            #[cfg(not(target_arch = "wasm32"))]
            let _: Option<__Server> = None;
        };
    })
}

pub(crate) fn derives() -> TokenStream {
    quote! {
        #[derive(::toolcell_sdk::serde::Deserialize, ::toolcell_sdk::schemars::JsonSchema)]
        #[serde(crate = "::toolcell_sdk::serde")]
        #[schemars(crate = "::toolcell_sdk::schemars")]
    }
}

/// Named so that "cannot find value" tells the author what is missing.
fn constant(function: &Ident) -> Ident {
    format_ident!("__toolcell_attribute_on_{}", function, span = function.span())
}

fn entry(kind: Kind, options: &Options, function: &ItemFn, parameters: &[Parameter]) -> Result<TokenStream> {
    let ident = &function.sig.ident;
    let name = options.name.as_ref().map_or_else(|| ident.unraw().to_string(), syn::LitStr::value);
    let is_legal = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
    if kind != Kind::Resource && (name.is_empty() || name.len() > 64 || !name.chars().all(is_legal)) {
        let place = options.name.as_ref().map_or(ident.span(), syn::LitStr::span);
        return Err(Error::new(
            place,
            "a name has 1 to 64 ASCII letters, digits, `_`, `-` and `.`; set `name = \"...\"`",
        ));
    }
    let description = option(function::documentation(&function.attrs));
    let mut extra = options.extra.clone();
    let page = options.page.as_ref().map(|html| {
        let uri = format!("ui://./{name}");
        let meta = extra.entry("_meta").or_insert(serde_json::json!({}));
        if let Some(serde_json::Value::Object(ui)) =
            meta.as_object_mut().map(|meta| meta.entry("ui").or_insert(serde_json::json!({})))
        {
            ui.insert("resourceUri".into(), uri.as_str().into());
        }
        let about = serde_json::json!({ "_meta": { "ui": options.ui } }).to_string();
        quote!(__sdk::Page { uri: #uri, html: #html, extra: #about })
    });
    let page = option(page);
    let extra = option((!extra.is_empty()).then(|| serde_json::Value::from(extra).to_string()));
    let (listed, handler) = match kind {
        Kind::Tool => (Vec::new(), tool(options, function, parameters)),
        _ => (parameters.iter().map(listed).collect(), resource_or_prompt(options, function, parameters)?),
    };
    Ok(quote! {
        use ::toolcell_sdk::__private as __sdk;
        __sdk::Item { name: #name, description: #description, extra: #extra, page: #page, parameters: &[#(#listed),*], handler: #handler }
    })
}

fn tool(options: &Options, function: &ItemFn, parameters: &[Parameter]) -> TokenStream {
    let ident = &function.sig.ident;
    let returns = match &function.sig.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, ty) => ty.to_token_stream(),
    };
    let probe = quote!(__sdk::Returns::<#returns>::PROBE);
    let derives = derives();
    // A misspelt optional argument must not be dropped in silence.
    let is_flat = |p: &Parameter| p.attributes.iter().all(|a| !a.to_token_stream().to_string().contains("flatten"));
    let strict = (!parameters.is_empty() && options.input_schema.is_none() && parameters.iter().all(is_flat))
        .then(|| quote!(#[serde(deny_unknown_fields)]));
    let fields = parameters.iter().map(|Parameter { attributes, ident, ty, .. }| quote!(#(#attributes)* #ident: #ty));
    let ordinary = || parameters.iter().filter(|p| p.attributes.iter().all(|a| a.path().is_ident("doc")));
    let (names, idents) = (ordinary().map(Parameter::name), ordinary().map(|p| &p.ident));
    let checks = ordinary().map(|p| {
        let ty = &p.ty;
        quote_spanned!(ty.span()=> __takes::<#ty>();)
    });
    let values = parameters.iter().map(|p| {
        let (borrow, ident) = (p.borrowed.then(|| quote!(&)), &p.ident);
        quote!(#borrow __arguments.#ident)
    });
    let input_schema = match &options.input_schema {
        Some(schema) => quote!(#schema.into()),
        None => quote!(__sdk::input_schema::<__Arguments>()),
    };
    let output_schema = quote_spanned!(returns.span()=> #probe.yields().schema());
    let encode = quote_spanned!(returns.span()=> #probe.yields().encode(#probe.result(__returned)?));
    quote! {{
        #[allow(unused_imports, reason = "which fallback applies depends on the return type")]
        use __sdk::{Infallible as _, Records as _, Structures as _};

        const fn __takes<T: __sdk::Argument>() {}
        #(#checks)*

        #derives
        #strict
        struct __Arguments { #(#fields),* }

        __sdk::Handler::Tool {
            schemas: || (#input_schema, #output_schema),
            call: |__json| {
                let __arguments: __Arguments = __sdk::parse_arguments(__json, |__all: &mut __Arguments, __name| match __name {
                    #(#names => ::core::option::Option::Some(&mut __all.#idents),)*
                    _ => ::core::option::Option::None,
                })?;
                let __returned = #ident(#(#values),*);
                #encode
            },
        }
    }}
}

fn resource_or_prompt(options: &Options, function: &ItemFn, parameters: &[Parameter]) -> Result<TokenStream> {
    let ident = &function.sig.ident;
    let values = parameters.iter().map(|parameter| {
        let (name, span) = (parameter.name(), parameter.ty.span());
        match (parameter.borrowed, parameter.is_optional()) {
            (true, _) => quote!(&__sdk::required::<::std::string::String>(__texts, #name)?),
            (_, true) => quote_spanned!(span=> __sdk::optional(__texts, #name)?),
            _ => quote_spanned!(span=> __sdk::required(__texts, #name)?),
        }
    });
    let call = quote_spanned!(function.sig.output.span()=> #ident(#(#values),*));
    let Some(uri) = &options.uri else {
        return Ok(quote!(__sdk::Handler::Prompt { get: |__texts| __sdk::IntoMessages::into_messages(#call) }));
    };
    let template = uri.value();
    let expressions = template.split('{').skip(1).filter_map(|rest| rest.split('}').next());
    let variables: Vec<_> =
        expressions.flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && c != '_')).collect();
    if let Some(stray) = parameters.iter().find(|parameter| !variables.contains(&parameter.name().as_str())) {
        return Err(Error::new(stray.ident.span(), format!("the URI has no `{{{}}}` to fill this", stray.name())));
    }
    let mime_type = option(options.mime_type.as_ref());
    let list = option(options.list.as_ref());
    Ok(quote! {
        __sdk::Handler::Resource {
            uri: #uri,
            mime_type: #mime_type,
            list: #list,
            read: |__uri, __texts| __sdk::IntoContents::into_contents(#call, __uri),
        }
    })
}

fn listed(parameter: &Parameter) -> TokenStream {
    let (name, required) = (parameter.name(), !parameter.is_optional());
    let description = option(function::documentation(&parameter.attributes));
    let complete = option(parameter.complete.as_ref());
    quote!(__sdk::Parameter { name: #name, description: #description, required: #required, complete: #complete })
}

fn option(value: Option<impl ToTokens>) -> TokenStream {
    value.map_or(quote!(::core::option::Option::None), |value| quote!(::core::option::Option::Some(#value)))
}

/// Marks a struct that is an object whatever its value, so that no call has to build its schema to find that out.
pub(crate) fn record(item: syn::ItemStruct) -> Option<TokenStream> {
    const RESHAPING: [&str; 4] = ["flatten", "transparent", "into", "with"];
    let reshapes = |attribute: &syn::Attribute| match &attribute.meta {
        syn::Meta::List(list) => RESHAPING.iter().any(|word| list.tokens.to_string().contains(word)),
        _ => false,
    };
    let mut attributes = item.attrs.iter().chain(item.fields.iter().flat_map(|field| &field.attrs));
    let is_plain = matches!(item.fields, syn::Fields::Named(_)) && !attributes.any(reshapes);
    let name = &item.ident;
    let (parameters, arguments, bounds) = item.generics.split_for_impl();
    is_plain.then(|| quote!(impl #parameters ::toolcell_sdk::__private::Record for #name #arguments #bounds {}))
}
