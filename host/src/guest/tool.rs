//! A tool's schemas, enforced on what goes in and what comes out.

use super::plain::{self, Function};
use super::schema::{self, Mirrored};
use super::validator::Validator;
use super::{Complete, Description, Entry, Kind, Sketch, coerce, command, text_of};
use crate::config::Limits;
use crate::json::{self, Shape};
use crate::lane;
use crate::sandbox::Fault;
use serde_json::Value;
use std::borrow::Cow;
use std::sync::OnceLock;

pub struct Tool {
    pub entry: Entry,
    pub mirrored: Vec<Mirrored>,
    name: String,
    backing: Backing,
    /// The length of the entry as JSON, which the cost of a check grows with.
    weight: usize,
    /// Compiled on first need: most of a large catalogue is never called, and most values pass their sketch.
    validators: OnceLock<Result<(Validator, Option<Validator>), String>>,
}

enum Backing {
    /// With the sketches of its input and output schemas.
    World(Sketch, Option<Sketch>),
    Function(usize, Function),
    Command(Function),
}

/// Arguments that fit their tool.
pub struct Arguments<'a>(pub(super) Checked<'a>);

pub(super) enum Checked<'a> {
    Json(Cow<'a, str>),
    Function(usize, &'a Function, plain::Decoded),
    Command(plain::Decoded),
}

impl Tool {
    /// `None` if the entry, which may come from a lock file, has no function behind it.
    pub fn new(entry: Entry, description: &Description) -> Option<Self> {
        let (name, input) = (text_of(&entry, "name").to_owned(), entry.get("inputSchema")?);
        let backing = match description.kind {
            Kind::Toolcell => Backing::World(Sketch::of(input), entry.get("outputSchema").map(Sketch::of)),
            Kind::Command => Backing::Command(command::signature()),
            Kind::Plain => {
                let index = description.functions.iter().position(|function| function.tool == name)?;
                Backing::Function(index, description.functions[index].clone())
            }
        };
        let mirrored = schema::mirrored(input);
        let weight = serde_json::to_string(&entry).ok()?.len();
        Some(Self { entry, mirrored, name, backing, weight, validators: OnceLock::new() })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The error names the field and what was expected.
    pub async fn check<'a>(&'a self, json: &'a str, limits: &Limits) -> Result<Arguments<'a>, String> {
        if let Backing::World(sketch, _) = &self.backing {
            lane::before_work_on(json.len()).await;
            if sketch.vouches_for(json) {
                return Ok(Arguments(Checked::Json(json.into())));
            }
        }
        self.make_way(json.len()).await;
        let mut value = parse(json, limits).map_err(|why| format!("the arguments {why}"))?;
        let attempt = |value: &mut Value| match &self.backing {
            Backing::World(..) => {
                self.validators()?.0.check(value, json)?;
                Ok(Checked::Json(json.into()))
            }
            Backing::Function(index, function) => {
                Ok(Checked::Function(*index, function, function.decode(value, limits)?))
            }
            Backing::Command(function) => function.decode(value, limits).map(Checked::Command),
        };
        let misfit: String = match attempt(&mut value) {
            Ok(checked) => return Ok(Arguments(checked)),
            Err(misfit) => misfit,
        };
        // The decoder has taken strings out of the first copy.
        value = parse(json, limits)?;
        if !coerce::coerce(&mut value, &self.entry["inputSchema"], limits.memory.0) {
            return Err(misfit);
        }
        Ok(Arguments(match attempt(&mut value)? {
            Checked::Json(_) => Checked::Json(value.to_string().into()),
            decoded => decoded,
        }))
    }

    /// Holds a guest of toolcell's world to the output schema that it listed.
    pub(super) async fn check_result(&self, result: &Complete, limits: &Limits) -> Result<(), Fault> {
        let (Backing::World(_, Some(sketch)), false) = (&self.backing, result.is_error()) else { return Ok(()) };
        let missing = || Fault::invalid_result("the tool has an output schema, and gave no structured content");
        let json = result.structured.as_ref().ok_or_else(missing)?.get();
        lane::before_work_on(json.len()).await;
        if sketch.vouches_for(json) {
            return Ok(());
        }
        self.make_way(json.len()).await;
        let value =
            parse(json, limits).map_err(|why| Fault::invalid_result(format_args!("its structured values {why}")))?;
        let (_, output) = self.validators().map_err(Fault::invalid_result)?;
        let checked = output.as_ref().map_or(Ok(()), |output| output.check(&value, json));
        checked.map_err(|why| Fault::invalid_result(format_args!("it does not fit the output schema: {why}")))
    }

    /// Leaves the fast lane before compiling a schema, or checking much JSON against a long one.
    async fn make_way(&self, json_bytes: usize) {
        let may_take_long = match self.validators.get() {
            Some(Ok((input, output))) => std::iter::once(input).chain(output).any(Validator::may_take_long),
            _ => matches!(self.backing, Backing::World(..)),
        };
        let work = json_bytes.saturating_mul(1 + self.weight / 1024);
        lane::before_work_on(if may_take_long { usize::MAX } else { work }).await;
    }

    fn validators(&self) -> Result<&(Validator, Option<Validator>), String> {
        let compile = || {
            let output = self.entry.get("outputSchema").map(Validator::compile).transpose()?;
            Ok((Validator::compile(&self.entry["inputSchema"])?, output))
        };
        self.validators.get_or_init(compile).as_ref().map_err(Clone::clone)
    }
}

/// The error reads on from a plural.
fn parse(json: &str, limits: &Limits) -> Result<Value, String> {
    if Shape::of(json.as_bytes()).parsed_size() > limits.memory.0 {
        return Err(format!("would take more than {} once decoded, the limit that `memory` sets", limits.memory));
    }
    serde_json::from_str(json).map_err(|error| format!("cannot be read: {}", json::reason(&error)))
}
