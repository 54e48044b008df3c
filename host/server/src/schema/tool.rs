//! A tool's schemas, enforced on what goes in and what comes out.

use super::CheckerPool;
use super::for_clients::rewrite_for_clients;
use super::tool_schema::{CheckError, Schema};
use std::borrow::Cow;
use std::sync::Arc;
use toolcell_core::{
    CallScope, Entry, Fault, GuestError, MirroredArgument, Reservation, lane, mirrored_arguments, refuse_repeated_key,
    reserve_for_arguments, text_of,
};

pub(crate) struct Tool {
    pub entry: Entry,
    pub mirrored: Vec<MirroredArgument>,
    name: String,
    input: Schema,
    output: Option<Schema>,
}

/// Who pays for a check, and where a costly one runs.
#[derive(Clone, Copy)]
pub(crate) struct Checking<'a> {
    pub scope: &'a CallScope,
    pub checkers: &'a Arc<CheckerPool>,
    /// A server's schemas were not compiled when it was listed, and it checks values itself. So what the host cannot
    /// judge passes.
    pub is_for_server: bool,
}

/// Arguments in JSON: as the client sent them, or after a conversion.
pub(crate) struct Arguments<'a> {
    pub json: Cow<'a, str>,
    _memory: Option<Reservation>,
}

impl Tool {
    /// Returns `None` for an entry without an input schema, which only an edited lock file can have.
    pub(crate) fn new(mut entry: Entry) -> Option<Self> {
        let (input, output) = (Schema::new(entry.get("inputSchema")?), entry.get("outputSchema").map(Schema::new));
        rewrite_for_clients(&mut entry);
        let (name, mirrored) = (text_of(&entry, "name").to_owned(), mirrored_arguments(&entry["inputSchema"]));
        Some(Self { name, mirrored, input, output, entry })
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// Gives text that fits the input schema, and that every parser reads alike.
    pub(crate) async fn check_arguments<'a>(
        &self,
        call: Checking<'_>,
        json: &'a str,
    ) -> Result<Arguments<'a>, GuestError> {
        lane::before_work_on(json.len()).await;
        match self.input.surely_fits(json) {
            true => Ok(Arguments { json: json.into(), _memory: None }),
            false => Box::pin(self.check_arguments_fully(call, json)).await,
        }
    }

    async fn check_arguments_fully<'a>(&self, call: Checking<'_>, json: &'a str) -> Result<Arguments<'a>, GuestError> {
        let input = &self.input;
        let mut arguments = Arguments { json: json.into(), _memory: None };
        loop {
            let memory = reserve_for_arguments(call.scope, input.memory_to_validate(&arguments.json))?;
            refuse_repeated_key(&arguments.json).map_err(GuestError::BadArguments)?;
            let check = input.check(call.checkers, call.scope, &memory);
            match check.fits(&arguments.json).await {
                Ok(true) => return Ok(arguments),
                Err(CheckError::Undecided(_)) if call.is_for_server => return Ok(arguments),
                misfit => misfit?,
            };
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
    pub(crate) async fn convert_arguments(
        &self,
        call: Checking<'_>,
        json: &str,
    ) -> Result<Option<Arguments<'static>>, GuestError> {
        // A conversion is a courtesy, so one that cannot be paid for is left out.
        let memory =
            Schema::memory_to_convert(json).into_iter().find_map(|bytes| call.scope.memory.reserve(bytes).ok());
        let Some(mut memory) = memory else { return Ok(None) };
        let converted = self.input.check(call.checkers, call.scope, &memory).convert(json).await?;
        let Some(converted) = converted else { return Ok(None) };
        memory.shrink(memory.bytes());
        memory.grow(converted.len())?;
        Ok(Some(Arguments { json: converted.into(), _memory: Some(memory) }))
    }

    /// Holds a guest to the output schema that it listed.
    pub(crate) async fn check_structured(&self, call: Checking<'_>, structured: Option<&str>) -> Result<(), Fault> {
        let Some(schema) = &self.output else { return Ok(()) };
        let missing = || Fault::invalid_result("the tool has an output schema, and gave no structured content");
        let json = structured.ok_or_else(missing)?;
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
            Err(CheckError::Undecided(_)) if call.is_for_server => return Ok(()),
            Err(CheckError::Undecided(why)) => why,
        };
        Err(Fault::invalid_result(format_args!("it does not fit the output schema: {why}")))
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
