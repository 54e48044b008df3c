//! A compiled file, linked and ready to be called.

use super::server::{extism, http};
use super::{act, command, contract, plain};
use crate::instance::GuestCall;
use toolcell_core::returned::Failure;
use toolcell_core::{GuestError, Input, Returned};

pub(crate) enum Program {
    Toolcell(contract::Guest),
    Plain(plain::Guest),
    /// A server on stdio is one too, and is entered through `server::stdio`.
    Command(command::Guest),
    HttpServer(http::Guest),
    Act(act::Guest),
    Extism(extism::Plugin),
}

impl Program {
    /// `name` is the author's name for the tool, prompt, resource or template.
    pub(crate) async fn call(&self, call: &GuestCall<'_>, name: &str, input: &Input) -> Result<Returned, GuestError> {
        // A future is as large as its largest branch, and every request allocates one. So the rarer ones are boxed.
        match (self, input) {
            (Self::Toolcell(guest), Input::Tool(json)) => Ok(guest.call_tool(call, name, json.get()).await?),
            (Self::Toolcell(guest), _) => Ok(Box::pin(guest.call(call, name, input)).await?),
            (Self::Plain(guest), Input::Tool(json)) => Box::pin(guest.call_tool(call, name, json.get())).await,
            (Self::Command(guest), Input::Tool(json)) => Box::pin(guest.call_tool(call, name, json.get())).await,
            (Self::HttpServer(guest), _) => Box::pin(guest.call(call, name, input)).await,
            (Self::Act(guest), Input::Tool(json)) => Box::pin(guest.call_tool(call, name, json.get())).await,
            (Self::Extism(plugin), _) => Box::pin(plugin.call(call, name, input)).await,
            (Self::Plain(_) | Self::Command(_) | Self::Act(_), _) => Ok(Returned::Failed(Failure::NotFound)),
        }
    }
}
