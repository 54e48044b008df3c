//! Rounds and writes numbers for `Intl.NumberFormat`. They travel as decimal text, so that no digit is lost.

use super::parts::Parts;
use super::{OrRangeError, locales};
use fixed_decimal::{Decimal, SignedRoundingMode as Signed, UnsignedRoundingMode as Unsigned};
use icu_decimal::options::GroupingStrategy;
use icu_decimal::{CompactDecimalFormatter, DecimalFormatter};
use icu_experimental::dimension::currency::formatter::CurrencyFormatter;
use icu_experimental::dimension::currency::options::{CurrencyFormatterOptions, CurrencyUsage};
use icu_experimental::dimension::percent::formatter::PercentFormatter;
use rquickjs::{Ctx, Result};
use writeable::Writeable;

pub(super) fn parse(ctx: &Ctx, number: &str) -> Result<Decimal> {
    Decimal::try_from_str(&number.replace("e+", "e")).or_range_error(ctx)
}

/// Multiplies by ten to the power of `scale`, and rounds to the digit of magnitude `last`.
pub(super) fn round(ctx: Ctx, number: String, scale: i16, last: i16, mode: String) -> Result<String> {
    let mode = match mode.as_str() {
        "ceil" => Signed::Ceil,
        "floor" => Signed::Floor,
        "halfCeil" => Signed::HalfCeil,
        "halfFloor" => Signed::HalfFloor,
        "expand" => Signed::Unsigned(Unsigned::Expand),
        "trunc" => Signed::Unsigned(Unsigned::Trunc),
        "halfTrunc" => Signed::Unsigned(Unsigned::HalfTrunc),
        "halfEven" => Signed::Unsigned(Unsigned::HalfEven),
        _ => Signed::Unsigned(Unsigned::HalfExpand),
    };
    let mut number = parse(&ctx, &number)?;
    number.multiply_pow10(scale);
    number.round_with_mode(last, mode);
    number.trim_start();
    number.trim_end();
    Ok(number.to_string())
}

pub(super) fn format_digits(ctx: Ctx, tag: String, number: String, grouping: String) -> Result<Vec<Vec<String>>> {
    let grouping = match grouping.as_str() {
        "false" => GroupingStrategy::Never,
        "always" => GroupingStrategy::Always,
        "min2" => GroupingStrategy::Min2,
        _ => GroupingStrategy::Auto,
    };
    let formatter = DecimalFormatter::try_new(locales::parse(&ctx, &tag)?.into(), grouping.into());
    let mut parts = Parts::default();
    formatter.or_range_error(&ctx)?.format(&parse(&ctx, &number)?).write_to_parts(&mut parts).or_range_error(&ctx)?;
    Ok(parts.pieces)
}

/// The power of ten that the compact form of a number of this magnitude leaves out.
pub(super) fn compact_exponent(ctx: Ctx, tag: String, magnitude: i16, is_long: bool) -> Result<u8> {
    Ok(compact_formatter(&ctx, &tag, is_long)?.compact_exponent_for_magnitude(magnitude))
}

fn compact_formatter(ctx: &Ctx, tag: &str, is_long: bool) -> Result<CompactDecimalFormatter> {
    let make = if is_long { CompactDecimalFormatter::try_new_long } else { CompactDecimalFormatter::try_new_short };
    make(locales::parse(ctx, tag)?.into(), Default::default()).or_range_error(ctx)
}

/// The number with what `style` puts around it. These formatters round by their own rules, so the caller replaces the
/// digits. `detail` is the currency's code, or the exponent of a compact number.
pub(super) fn format_in_style(ctx: Ctx, tag: String, number: String, style: String, detail: String) -> Result<String> {
    let (locale, number) = (locales::parse(&ctx, &tag)?, parse(&ctx, &number)?);
    let mut options = CurrencyFormatterOptions::default();
    if style.ends_with("accounting") {
        options.usage = CurrencyUsage::Accounting;
    }
    macro_rules! currency {
        ($make:ident $(, $options:ident)?) => {{
            let code = detail.to_lowercase().parse().or_range_error(&ctx)?;
            let formatter = CurrencyFormatter::$make(locale.into(), code $(, $options)?).or_range_error(&ctx)?;
            formatter.format_fixed_decimal(&number).to_string()
        }};
    }
    Ok(match style.trim_end_matches(" accounting") {
        "percent" => {
            let formatter = PercentFormatter::try_new(locale.into(), Default::default()).or_range_error(&ctx)?;
            formatter.format(&number).to_string()
        }
        "short" | "long" => {
            let (formatter, exponent) = (compact_formatter(&ctx, &tag, style == "long")?, detail.parse());
            formatter.format_with_exponent(&number, exponent.or_range_error(&ctx)?).or_range_error(&ctx)?.to_string()
        }
        "symbol" => currency!(try_new_symbol, options),
        "narrowSymbol" => currency!(try_new_symbol_narrow, options),
        "code" => currency!(try_new_code, options),
        "compact symbol" => currency!(try_new_compact_symbol, options),
        other => return Err(other).or_range_error(&ctx),
    })
}
