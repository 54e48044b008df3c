//! A tool's schemas, enforced on what goes in and what comes out.

use super::schema::{self, CheckError, MirroredArgument, Schema};
use super::{Entry, GuestCall, GuestError, RoundOutcome, text_of};
use crate::json::{self, Extent};
use crate::runtime::lane;
use crate::sandbox::{Fault, Reservation};
use crate::text;
use std::borrow::Cow;

pub struct Tool {
    pub entry: Entry,
    pub mirrored: Vec<MirroredArgument>,
    name: String,
    /// There is none in a worker, as the host checks what goes in and what comes out.
    input: Option<Schema>,
    output: Option<Schema>,
}

/// Arguments in JSON: as the client sent them, or after a conversion.
pub struct Arguments<'a> {
    pub json: Cow<'a, str>,
    _memory: Option<Reservation>,
}

impl Tool {
    /// Returns `None` for an entry without an input schema, which only an edited lock file can have.
    pub fn new(entry: Entry) -> Option<Self> {
        let input = entry.get("inputSchema")?;
        Some(Self {
            name: text_of(&entry, "name").to_owned(),
            mirrored: schema::mirrored_arguments(input),
            input: Some(Schema::new(input)),
            output: entry.get("outputSchema").map(Schema::new),
            entry,
        })
    }

    /// A worker's view of a tool. Only an HTTP handler needs the `entry`, for the headers that it names.
    pub fn checked_elsewhere(name: String, entry: Entry) -> Self {
        let mirrored = entry.get("inputSchema").map(schema::mirrored_arguments).unwrap_or_default();
        Self { name, mirrored, input: None, output: None, entry }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Gives text that fits the input schema, and that every parser reads alike.
    pub async fn check_arguments<'a>(&self, call: &GuestCall<'_>, json: &'a str) -> Result<Arguments<'a>, GuestError> {
        lane::before_work_on(json.len()).await;
        match self.input.as_ref().filter(|input| !input.surely_fits(json)) {
            Some(input) => Box::pin(self.check_arguments_fully(input, call, json)).await,
            None => Ok(Arguments { json: json.into(), _memory: None }),
        }
    }

    async fn check_arguments_fully<'a>(
        &self,
        input: &Schema,
        call: &GuestCall<'_>,
        json: &'a str,
    ) -> Result<Arguments<'a>, GuestError> {
        let mut arguments = Arguments { json: json.into(), _memory: None };
        loop {
            let memory = call.reserve_for_arguments(input.memory_to_validate(&arguments.json))?;
            refuse_repeated_key(&arguments.json).map_err(GuestError::BadArguments)?;
            let check = input.check(call.checkers, call.scope, &memory);
            if check.fits(&arguments.json).await? {
                return Ok(arguments);
            }
            if matches!(arguments.json, Cow::Borrowed(_))
                && let Some(converted) = self.convert_arguments(call, json).await?
            {
                arguments = converted;
                continue;
            }
            return Err(GuestError::BadArguments(check.explain_misfit(&arguments.json).await));
        }
    }

    /// Converts the values that have the wrong JSON type, as models often send them. `None` means that none changed.
    pub async fn convert_arguments(
        &self,
        call: &GuestCall<'_>,
        json: &str,
    ) -> Result<Option<Arguments<'static>>, GuestError> {
        let Some(input) = &self.input else { return Ok(None) };
        // A conversion is a courtesy, so one that cannot be paid for is left out.
        let memory =
            Schema::memory_to_convert(json).into_iter().find_map(|bytes| call.scope.memory.reserve(bytes).ok());
        let Some(mut memory) = memory else { return Ok(None) };
        let converted = input.check(call.checkers, call.scope, &memory).convert(json).await?;
        let Some(converted) = converted else { return Ok(None) };
        memory.shrink(memory.bytes());
        memory.grow(converted.len())?;
        Ok(Some(Arguments { json: converted.into(), _memory: Some(memory) }))
    }

    /// Holds a guest to the output schema that it listed.
    pub async fn check_outcome(&self, call: &GuestCall<'_>, outcome: &RoundOutcome) -> Result<(), Fault> {
        let RoundOutcome::Complete(result) = outcome else { return Ok(()) };
        let Some(schema) = self.output.as_ref().filter(|_| !result.is_error()) else { return Ok(()) };
        let missing = || Fault::invalid_result("the tool has an output schema, and gave no structured content");
        let json = result.structured.as_ref().ok_or_else(missing)?.get();
        lane::before_work_on(json.len()).await;
        if schema.surely_fits(json) {
            return Ok(());
        }
        let memory = call.scope.memory.reserve(schema.memory_to_validate(json))?;
        refuse_repeated_key(json).map_err(Fault::invalid_result)?;
        let check = schema.check(call.checkers, call.scope, &memory);
        let why = match Box::pin(check.fits(json)).await {
            Ok(true) => return Ok(()),
            Ok(false) => Box::pin(check.explain_misfit(json)).await,
            Err(CheckError::Fault(fault)) => return Err(fault),
            Err(CheckError::Undecided(why)) => why,
        };
        Err(Fault::invalid_result(format_args!("it does not fit the output schema: {why}")))
    }

    /// Parses arguments into a tree, for a kind of guest that has no use for their text.
    pub(super) async fn parse_arguments(
        call: &GuestCall<'_>,
        json: &str,
    ) -> Result<(serde_json::Value, Reservation), GuestError> {
        lane::before_work_on(json.len()).await;
        let memory = call.reserve_for_arguments(Extent::of(json.as_bytes()).tree_size())?;
        refuse_repeated_key(json).map_err(GuestError::BadArguments)?;
        let unreadable = |error| format!("the arguments cannot be read: {}", json::reason(&error));
        Ok((serde_json::from_str(json).map_err(unreadable).map_err(GuestError::BadArguments)?, memory))
    }
}

impl From<CheckError> for GuestError {
    fn from(error: CheckError) -> Self {
        match error {
            CheckError::Undecided(why) => Self::BadArguments(why),
            CheckError::Fault(fault) => Self::Fault(fault),
        }
    }
}

/// The validator would check one of the two values, and the reader might take the other.
fn refuse_repeated_key(json: &str) -> Result<(), String> {
    json::repeated_key(json).map_or(Ok(()), |key| Err(format!("an object has the key `{}` twice", text::name(&key))))
}
