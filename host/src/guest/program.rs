//! A compiled file, linked and ready to be called.

use super::{
    Entry, Failure, GuestCall, GuestError, Input, RoundOutcome, Tool, command, http_server, plain, text_of, world,
};

pub enum Program {
    Toolcell(world::Guest),
    Plain(plain::Guest),
    Command(command::Guest),
    HttpServer(http_server::Guest),
}

impl Program {
    /// `entry` is the item as its author lists it, and `tool` is there if it is one.
    pub async fn call(
        &self,
        call: &GuestCall<'_>,
        entry: &Entry,
        tool: Option<&Tool>,
        input: &Input,
    ) -> Result<RoundOutcome, GuestError> {
        match (input, tool) {
            (Input::Tool(json), Some(tool)) => self.call_tool(call, tool, json.get()).await,
            _ => Box::pin(self.call_other(call, entry, input)).await,
        }
    }

    /// Checks the arguments, runs the tool in a fresh cell, and checks what it returned.
    async fn call_tool(&self, call: &GuestCall<'_>, tool: &Tool, arguments: &str) -> Result<RoundOutcome, GuestError> {
        // A future is as large as its largest branch, and every request allocates one. So the rarer ones are boxed.
        match self {
            Self::Toolcell(guest) => guest.call_tool(call, tool, arguments).await,
            Self::Plain(guest) => Box::pin(guest.call_tool(call, tool, arguments)).await.map(RoundOutcome::Complete),
            Self::Command(guest) => Box::pin(guest.call_tool(call, tool, arguments)).await.map(RoundOutcome::Complete),
            Self::HttpServer(guest) => Box::pin(guest.call_tool(call, tool, arguments)).await,
        }
    }

    /// Gets a prompt, reads a resource or completes an argument.
    async fn call_other(&self, call: &GuestCall<'_>, entry: &Entry, input: &Input) -> Result<RoundOutcome, GuestError> {
        let name = text_of(entry, "name");
        Ok(match (self, input) {
            (Self::HttpServer(guest), _) => guest.call_other(call, entry, input).await?,
            (Self::Toolcell(guest), Input::ResourceList) => guest.list_matching(call, name).await?,
            (Self::Toolcell(guest), Input::Prompt(arguments)) => guest.get_prompt(call, name, arguments).await?,
            (Self::Toolcell(guest), Input::Resource { uri, variables }) => {
                guest.read_resource(call, name, uri, variables).await?
            }
            (Self::Toolcell(guest), Input::Completion { target, argument, typed, others }) => {
                guest.complete(call, target, argument, typed, others).await?
            }
            _ => RoundOutcome::Failed(Failure::NotFound),
        })
    }
}
