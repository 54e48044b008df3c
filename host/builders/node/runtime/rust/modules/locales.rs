//! Language tags.

use super::OrRangeError;
use icu_locale::{Locale, LocaleCanonicalizer, LocaleExpander, LocaleFallbacker};
use rquickjs::{Ctx, Exception, Result};

pub(super) fn parse(ctx: &Ctx, tag: &str) -> Result<Locale> {
    tag.parse().map_err(|_| Exception::throw_range(ctx, "Incorrect locale information provided"))
}

/// The tag in its canonical form, then with its likely script and region, and then without them.
pub(super) fn forms(ctx: Ctx, tag: String) -> Result<Vec<String>> {
    let mut canonical = parse(&ctx, &tag)?;
    LocaleCanonicalizer::new_common().canonicalize(&mut canonical);
    let (mut longest, mut shortest) = (canonical.clone(), canonical.clone());
    LocaleExpander::new_common().maximize(&mut longest.id);
    LocaleExpander::new_common().minimize(&mut shortest.id);
    Ok([canonical, longest, shortest].map(|locale| locale.to_string()).into())
}

/// The locales in which to look for the data of `tag`, the nearest first.
pub(super) fn fallbacks(ctx: Ctx, tag: String) -> Result<Vec<String>> {
    let locale = tag.parse::<Locale>().or_range_error(&ctx)?;
    let mut chain = LocaleFallbacker::new().for_config(Default::default()).fallback_for(locale.id.into());
    let mut found = Vec::new();
    while !chain.get().is_unknown() {
        found.push(chain.get().to_string());
        chain.step();
    }
    Ok(found)
}
