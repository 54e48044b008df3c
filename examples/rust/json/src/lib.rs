//! jq's query language, by way of jaq.

use jaq_core::load::{self, Arena, File, Loader};
use jaq_core::{Compiler, Ctx, Filter, Vars, data::JustLut};
use jaq_json::Val;
use toolcell_sdk::{Result, export, tool};

/// Runs a jq filter on JSON, and gives each result on a line of its own.
#[tool(read_only, open_world = false)]
fn query(
    /// A jq filter, such as `.users[] | select(.age > 30) | .name`.
    filter: &str,
    /// JSON text: one value, or several in a row as in JSON Lines.
    json: &str,
) -> Result<String> {
    let (filter, mut lines) = (compile(filter)?, Vec::new());
    for input in jaq_json::read::parse_many(json.as_bytes()) {
        let input = input.map_err(|error| format!("the input is not JSON: {error}"))?;
        for output in filter.id.run((Ctx::<JustLut<Val>>::new(&filter.lut, Vars::new([])), input)) {
            let stopped = |stop: jaq_core::Exn<Val>| stop.get_err().map_or("halted".into(), |error| error.to_string());
            lines.push(output.map_err(stopped)?.to_string());
        }
    }
    Ok(lines.join("\n"))
}

fn compile(code: &str) -> Result<Filter<JustLut<Val>>, String> {
    let arena = Arena::default();
    let loader = Loader::new(jaq_core::defs().chain(jaq_std::defs()).chain(jaq_json::defs()));
    let modules = loader.load(&arena, File { code, path: () }).map_err(|errors| {
        let reasons: Vec<_> = errors.into_iter().flat_map(|(_, error)| syntax_errors(error)).collect();
        format!("the filter is not valid: {}", reasons.join("; "))
    })?;
    let compiler = Compiler::default().with_funs(jaq_core::funs().chain(jaq_std::funs()).chain(jaq_json::funs()));
    compiler.compile(modules).map_err(|errors| {
        let names: Vec<_> = errors.into_iter().flat_map(|(_, undefined)| undefined).map(|(name, _)| name).collect();
        format!("the filter uses what is not defined: {}", names.join(", "))
    })
}

fn syntax_errors(error: load::Error<&str>) -> Vec<String> {
    let expected = |what: &str, at: &str| match at {
        "" => format!("expected {what} at the end"),
        _ => format!("expected {what} at `{at}`"),
    };
    match error {
        load::Error::Io(errors) => errors.into_iter().map(|(_, why)| why).collect(),
        load::Error::Lex(errors) => errors.iter().map(|(what, at)| expected(what.as_str(), at)).collect(),
        load::Error::Parse(errors) => errors.iter().map(|(what, at)| expected(what.as_str(), at)).collect(),
    }
}

export!(query);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_input_gives_its_results() {
        assert_eq!(query(".[] | select(. > 1)", "[1, 2] [3]").unwrap(), "2\n3");
    }

    #[test]
    fn mistakes_are_told_apart() {
        for (filter, json, why) in [
            (".[", "1", "not valid"),
            ("nope", "1", "not defined: nope"),
            (".", "{", "not JSON"),
            ("halt", "1", "halted"),
        ] {
            assert!(query(filter, json).unwrap_err().message().contains(why), "{filter}");
        }
    }
}
