//! What an annotated function says about itself.

use crate::options::Kind;
use syn::ext::IdentExt;
use syn::{Attribute, Error, Expr, FnArg, Ident, ItemFn, Lit, Meta, Pat, Path, Result, Type, parse_quote};

pub(crate) struct Parameter {
    pub(crate) ident: Ident,
    /// The type that is read from the request: `String` for a `&str`.
    pub(crate) ty: Type,
    pub(crate) borrowed: bool,
    /// Doc comments, `#[serde]` and `#[schemars]`.
    pub(crate) attributes: Vec<Attribute>,
    pub(crate) complete: Option<Path>,
}

impl Parameter {
    pub(crate) fn name(&self) -> String {
        self.ident.unraw().to_string()
    }

    pub(crate) fn is_optional(&self) -> bool {
        matches!(&self.ty, Type::Path(ty) if ty.path.segments.last().is_some_and(|last| last.ident == "Option"))
    }
}

/// Takes our attributes off the parameters, where Rust would refuse them.
pub(crate) fn take_attributes(function: &mut ItemFn) -> Vec<Vec<Attribute>> {
    let is_ours = |attribute: &mut Attribute| {
        ["doc", "serde", "schemars", "complete"].iter().any(|name| attribute.path().is_ident(name))
    };
    let take = |input: &mut FnArg| match input {
        FnArg::Typed(typed) => typed.attrs.extract_if(.., is_ours).collect(),
        FnArg::Receiver(_) => Vec::new(),
    };
    function.sig.inputs.iter_mut().map(take).collect()
}

pub(crate) fn parameters(kind: Kind, function: &ItemFn, attributes: Vec<Vec<Attribute>>) -> Result<Vec<Parameter>> {
    let signature = &function.sig;
    if let Some(token) = signature.asyncness {
        return Err(Error::new(token.span, "remove `async`: each call has an instance of its own, and may block"));
    }
    if !signature.generics.params.is_empty() {
        return Err(Error::new_spanned(&signature.generics, "remove the generics: a schema needs concrete types"));
    }
    signature.inputs.iter().zip(attributes).map(|(input, attributes)| parameter(kind, input, attributes)).collect()
}

fn parameter(kind: Kind, input: &FnArg, mut attributes: Vec<Attribute>) -> Result<Parameter> {
    let FnArg::Typed(typed) = input else {
        return Err(Error::new_spanned(input, "use a free function: nothing lives from one call to the next"));
    };
    let Pat::Ident(pattern) = &*typed.pat else {
        return Err(Error::new_spanned(&typed.pat, "use a plain name here: it becomes the argument's name"));
    };
    let (ty, borrowed) = match &*typed.ty {
        Type::Reference(to)
            if to.mutability.is_none() && matches!(&*to.elem, Type::Path(ty) if ty.path.is_ident("str")) =>
        {
            (parse_quote!(::std::string::String), true)
        }
        Type::Reference(_) | Type::ImplTrait(_) => {
            return Err(Error::new_spanned(&typed.ty, "use an owned, concrete type here, or `&str`"));
        }
        owned => (owned.clone(), false),
    };
    let complete = attributes.extract_if(.., |attribute| attribute.path().is_ident("complete")).next();
    if kind == Kind::Tool {
        if let Some(attribute) = &complete {
            return Err(Error::new_spanned(attribute, "MCP has completion for prompts and resources, not for tools"));
        }
    } else if let Some(attribute) = attributes.iter().find(|attribute| !attribute.path().is_ident("doc")) {
        return Err(Error::new_spanned(attribute, "this applies to tools alone: here the value is read by `FromStr`"));
    }
    let complete = complete.map(|attribute| attribute.parse_args()).transpose()?;
    Ok(Parameter { ident: pattern.ident.clone(), ty, borrowed, attributes, complete })
}

/// The text of the doc comments among `attributes`.
pub(crate) fn documentation(attributes: &[Attribute]) -> Option<String> {
    let line = |attribute: &Attribute| {
        let Meta::NameValue(pair) = &attribute.meta else { return None };
        let Expr::Lit(syn::ExprLit { lit: Lit::Str(text), .. }) = &pair.value else { return None };
        let text = text.value();
        pair.path.is_ident("doc").then(|| text.strip_prefix(' ').unwrap_or(&text).to_owned())
    };
    let text = attributes.iter().filter_map(line).collect::<Vec<_>>().join("\n");
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}
