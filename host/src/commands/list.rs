//! `toolcell list`.

use crate::client::{self, Client, Options};
use crate::{show, terminal};
use anyhow::Result;
use rmcp::ServiceError;
use rmcp::model::ErrorCode;
use serde_json::json;
use toolcell_core::{Entry, Listing};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  toolcell list tools
  toolcell list https://mcp.example.com/mcp --json
  toolcell list -- node server.js")]
pub(crate) struct Args {
    /// A .wasm file, a folder of them, or a server's URL
    target: Option<String>,
    #[command(flatten)]
    options: Options,
}

pub(super) fn run(args: Args) -> Result<()> {
    let listing = args.options.with_client(args.target.as_deref(), fetch)?;
    if args.options.json {
        let Listing { tools, prompts, resources, templates, .. } = listing;
        terminal::print_json(
            &json!({ "tools": tools, "prompts": prompts, "resources": resources, "resourceTemplates": templates }),
        )
    } else if listing == Listing::default() {
        terminal::print("The server offers nothing.")
    } else {
        terminal::print(show::listing(&listing))
    }
}

async fn fetch(client: &Client) -> Result<Listing> {
    let offers = client.peer_info().map(|server| server.capabilities.clone()).unwrap_or_default();
    Ok(Listing {
        about: Default::default(),
        tools: entries(offers.tools.is_some(), client.list_all_tools()).await?,
        prompts: entries(offers.prompts.is_some(), client.list_all_prompts()).await?,
        resources: entries(offers.resources.is_some(), client.list_all_resources()).await?,
        templates: entries(offers.resources.is_some(), client.list_all_resource_templates()).await?,
    })
}

async fn entries<T: serde::Serialize>(
    is_offered: bool,
    list: impl Future<Output = Result<Vec<T>, ServiceError>>,
) -> Result<Vec<Entry>> {
    match if is_offered { list.await } else { Ok(Vec::new()) } {
        Err(ServiceError::McpError(error)) if error.code == ErrorCode::METHOD_NOT_FOUND => Ok(Vec::new()),
        listed => Ok(serde_json::from_value(json!(listed.map_err(client::explain)?))?),
    }
}
