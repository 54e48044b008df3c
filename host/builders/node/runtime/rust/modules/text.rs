//! The order of strings, plurals, lists and relative times.

use super::parts::Parts;
use super::{OrRangeError, locales, numbers};
use icu_collator::options::{AlternateHandling, CaseLevel, CollatorOptions, Strength};
use icu_collator::{Collator, CollatorBorrowed};
use icu_experimental::relativetime::options::Numeric;
use icu_experimental::relativetime::{RelativeTimeFormatter, RelativeTimeFormatterOptions};
use icu_list::ListFormatter;
use icu_list::options::{ListFormatterOptions, ListLength};
use icu_plurals::{PluralCategory, PluralRules};
use rquickjs::{Ctx, Result};
use std::cell::RefCell;
use writeable::Writeable;

thread_local! {
    /// A sort compares many strings in one way, so the last collator is kept.
    static COLLATOR: RefCell<Option<(String, CollatorBorrowed<'static>)>> = const { RefCell::new(None) };
}

/// `how` is a tag, a sensitivity, and whether punctuation is ignored, with spaces between them.
pub(super) fn compare(ctx: Ctx, how: String, left: String, right: String) -> Result<i32> {
    let collator = match COLLATOR.take().filter(|(known, _)| *known == how) {
        Some((_, collator)) => collator,
        None => collator(&ctx, &how)?,
    };
    let order = collator.compare(&left, &right);
    COLLATOR.set(Some((how, collator)));
    Ok(order as i32)
}

fn collator(ctx: &Ctx, how: &str) -> Result<CollatorBorrowed<'static>> {
    let [tag, sensitivity, ignores_punctuation] = how.split(' ').collect::<Vec<_>>().try_into().or_range_error(ctx)?;
    let mut options = CollatorOptions::default();
    options.strength = Some(match sensitivity {
        "base" | "case" => Strength::Primary,
        "accent" => Strength::Secondary,
        _ => Strength::Tertiary,
    });
    options.case_level = (sensitivity == "case").then_some(CaseLevel::On);
    options.alternate_handling = (ignores_punctuation == "true").then_some(AlternateHandling::Shifted);
    Collator::try_new(locales::parse(ctx, tag)?.into(), options).or_range_error(ctx)
}

fn plural_rules(ctx: &Ctx, tag: &str, is_ordinal: bool) -> Result<PluralRules> {
    let make = if is_ordinal { PluralRules::try_new_ordinal } else { PluralRules::try_new_cardinal };
    make(locales::parse(ctx, tag)?.into()).or_range_error(ctx)
}

fn name_of(category: PluralCategory) -> String {
    format!("{category:?}").to_lowercase()
}

pub(super) fn plural_category(ctx: Ctx, tag: String, is_ordinal: bool, number: String) -> Result<String> {
    Ok(name_of(plural_rules(&ctx, &tag, is_ordinal)?.category_for(&numbers::parse(&ctx, &number)?)))
}

pub(super) fn plural_categories(ctx: Ctx, tag: String, is_ordinal: bool) -> Result<Vec<String>> {
    Ok(plural_rules(&ctx, &tag, is_ordinal)?.categories().map(name_of).collect())
}

pub(super) fn format_list(
    ctx: Ctx,
    tag: String,
    kind: String,
    style: String,
    items: Vec<String>,
) -> Result<Vec<Vec<String>>> {
    let make = match kind.as_str() {
        "disjunction" => ListFormatter::try_new_or,
        "unit" => ListFormatter::try_new_unit,
        _ => ListFormatter::try_new_and,
    };
    let length = match style.as_str() {
        "short" => ListLength::Short,
        "narrow" => ListLength::Narrow,
        _ => ListLength::Wide,
    };
    let formatter = make(locales::parse(&ctx, &tag)?.into(), ListFormatterOptions::default().with_length(length));
    let mut parts = Parts::default();
    formatter.or_range_error(&ctx)?.format(items.iter()).write_to_parts(&mut parts).or_range_error(&ctx)?;
    Ok(parts.pieces)
}

/// `form` is a style and a unit, such as `long day`.
pub(super) fn format_relative_time(
    ctx: Ctx,
    tag: String,
    form: String,
    is_auto: bool,
    number: String,
) -> Result<String> {
    macro_rules! constructors {
        ($($form:literal $make:ident)*) => {
            match form.as_str() {
                $($form => RelativeTimeFormatter::$make,)*
                other => return Err(other).or_range_error(&ctx),
            }
        };
    }
    let make = constructors! {
        "long second" try_new_long_second "short second" try_new_short_second "narrow second" try_new_narrow_second
        "long minute" try_new_long_minute "short minute" try_new_short_minute "narrow minute" try_new_narrow_minute
        "long hour" try_new_long_hour "short hour" try_new_short_hour "narrow hour" try_new_narrow_hour
        "long day" try_new_long_day "short day" try_new_short_day "narrow day" try_new_narrow_day
        "long week" try_new_long_week "short week" try_new_short_week "narrow week" try_new_narrow_week
        "long month" try_new_long_month "short month" try_new_short_month "narrow month" try_new_narrow_month
        "long quarter" try_new_long_quarter "short quarter" try_new_short_quarter "narrow quarter" try_new_narrow_quarter
        "long year" try_new_long_year "short year" try_new_short_year "narrow year" try_new_narrow_year
    };
    let options =
        RelativeTimeFormatterOptions::default().with_numeric(if is_auto { Numeric::Auto } else { Numeric::Always });
    let formatter = make(locales::parse(&ctx, &tag)?.into(), options).or_range_error(&ctx)?;
    Ok(formatter.format(numbers::parse(&ctx, &number)?).to_string())
}
