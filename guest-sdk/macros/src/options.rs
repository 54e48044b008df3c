//! What stands between an attribute's parentheses.

use proc_macro2::{Span, TokenStream};
use serde_json::{Map, Value};
use syn::parse::Parser;
use syn::{Error, LitBool, LitStr, Result, Token};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Tool,
    Resource,
    Prompt,
}

impl Kind {
    fn options(self) -> &'static [&'static str] {
        match self {
            Self::Tool => &[
                "name",
                "title",
                "read_only",
                "destructive",
                "idempotent",
                "open_world",
                "input_schema",
                "page",
                "ui",
                "extra",
            ],
            Self::Resource => &["uri", "mime_type", "list", "name", "title", "extra"],
            Self::Prompt => &["name", "title", "extra"],
        }
    }
}

#[derive(Default)]
pub(crate) struct Options {
    pub(crate) name: Option<LitStr>,
    pub(crate) uri: Option<LitStr>,
    pub(crate) mime_type: Option<LitStr>,
    pub(crate) list: Option<syn::Path>,
    pub(crate) input_schema: Option<LitStr>,
    pub(crate) page: Option<syn::Expr>,
    pub(crate) ui: Map<String, Value>,
    pub(crate) extra: Map<String, Value>,
}

impl Options {
    pub(crate) fn parse(kind: Kind, tokens: TokenStream) -> Result<Self> {
        let mut options = Self::default();
        let mut hints = Map::new();
        let parser = syn::meta::parser(|meta| {
            let key = meta.path.require_ident()?.to_string();
            if !kind.options().contains(&key.as_str()) {
                let known = kind.options().join("`, `");
                return Err(meta.error(format!("unknown option `{key}`; the options are `{known}`")));
            }
            let text = || meta.value()?.parse::<LitStr>();
            let mut hint = |name: &str| {
                let on = !meta.input.peek(Token![=]) || meta.value()?.parse::<LitBool>()?.value;
                hints.insert(name.into(), on.into());
                Result::Ok(())
            };
            match key.as_str() {
                "name" => options.name = Some(text()?),
                "uri" => options.uri = Some(text()?),
                "mime_type" => options.mime_type = Some(text()?),
                "list" => options.list = Some(meta.value()?.parse()?),
                "page" => options.page = Some(meta.value()?.parse()?),
                "ui" => options.ui = json_object(&text()?)?,
                "title" => drop(options.extra.insert(key, text()?.value().into())),
                "extra" => options.extra.extend(json_object(&text()?)?),
                "input_schema" => drop(json_object(options.input_schema.insert(text()?))?),
                "read_only" => hint("readOnlyHint")?,
                "destructive" => hint("destructiveHint")?,
                "idempotent" => hint("idempotentHint")?,
                _ => hint("openWorldHint")?,
            }
            Ok(())
        });
        parser.parse2(tokens)?;
        if !hints.is_empty() {
            options.extra.insert("annotations".into(), hints.into());
        }
        if options.page.is_none() && !options.ui.is_empty() {
            return Err(Error::new(
                Span::call_site(),
                "`ui` describes a page; add `page = include_str!(\"page.html\")`",
            ));
        }
        if kind == Kind::Resource && options.uri.is_none() {
            return Err(Error::new(Span::call_site(), "a resource needs a URI: `#[resource(uri = \"notes://{id}\")]`"));
        }
        Ok(options)
    }
}

fn json_object(text: &LitStr) -> Result<Map<String, Value>> {
    serde_json::from_str(&text.value())
        .map_err(|error| Error::new(text.span(), format!("this must be a JSON object: {error}")))
}
