//! A call as an MCP request to the guest's handler.

use super::endpoint::Endpoint;
use super::exchange::Handler;
use crate::instance::GuestCall;
use crate::kinds::server::message::Message;
use crate::kinds::server::received::returned;
use toolcell_core::returned::Failure;
use toolcell_core::{GuestError, Input, Returned, parse_arguments};

pub(crate) struct Guest {
    pub(in crate::kinds) handler: Handler,
    pub(in crate::kinds) endpoint: Endpoint,
}

impl Guest {
    pub(in crate::kinds) async fn call(
        &self,
        call: &GuestCall<'_>,
        name: &str,
        input: &Input,
    ) -> Result<Returned, GuestError> {
        let Some(message) = Message::for_call(name, input) else { return Ok(Returned::Failed(Failure::NotFound)) };
        let mut headers = Vec::new();
        if let (Input::Tool(arguments), Some(all_mirrored)) = (input, self.endpoint.mirrored.get(name)) {
            let (tree, _memory) = parse_arguments(call.scope, arguments.get()).await?;
            for mirrored in all_mirrored {
                let value = Some(mirrored.path.iter().fold(&tree, |inner, key| &inner[key])).filter(|it| !it.is_null());
                let text = value.map(|value| value.as_str().map_or_else(|| value.to_string(), String::from));
                headers.extend(text.map(|text| (mirrored.header.as_str(), text)));
            }
        }
        Ok(returned(call.scope, input, self.handler.ask(call, &self.endpoint, &message, &headers).await?)?)
    }
}
