//! `toolcell serve`.

use crate::args::Settings;
use crate::error::UsageError;
use crate::{log, signals, wiring};
use anyhow::{Context, Result, bail};
use std::io::IsTerminal;
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use tokio::net::{TcpListener, TcpSocket};
use toolcell_server::config::{Config, HostName, HttpSettings, Inputs, ReplicaName};
use toolcell_server::{Origin, Server};

const BACKLOG: u32 = 4096;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  toolcell serve tools
  toolcell serve tools extra.wasm --config toolcell.toml --timeout 5s
  toolcell serve tools --http --listen 127.0.0.1:9000

Each limit is also a variable, such as TOOLCELL_MAX_OUTPUT, and a key under [limits] in the config.")]
pub(crate) struct Args {
    /// .wasm files, and folders of them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Serve streamable HTTP at /mcp, and not stdio
    #[arg(long)]
    http: bool,
    /// Where to listen; implies --http (default 127.0.0.1:8080)
    #[arg(long, value_name = "ADDR", value_parser = parse_address)]
    listen: Option<SocketAddr>,
    /// Listen beyond loopback with no [auth] in the config
    #[arg(long)]
    allow_anonymous: bool,
    /// List only a tool that searches the others, and one that calls them
    #[arg(long, env = "TOOLCELL_SEARCH", value_parser = clap::builder::BoolishValueParser::new())]
    search: bool,
    /// A name that the Host header may hold, besides loopback
    #[arg(long = "allowed-host", value_name = "HOST")]
    allowed_hosts: Vec<HostName>,
    /// An origin whose pages may call the server (CORS), besides loopback
    #[arg(long = "allowed-origin", value_name = "ORIGIN")]
    allowed_origins: Vec<Origin>,
    /// This replica's name, which its session ids start with
    #[arg(long, env = "TOOLCELL_REPLICA", value_name = "NAME")]
    replica: Option<ReplicaName>,
    /// The form of the log on stderr
    #[arg(long, env = "TOOLCELL_LOG_FORMAT", default_value = "text", value_name = "FORMAT")]
    pub(crate) log_format: log::Format,
    /// error, warn, info, or debug for a line on every call
    #[arg(long, env = "TOOLCELL_LOG_LEVEL", default_value = "info", value_name = "LEVEL")]
    pub(crate) log_level: tracing::Level,
    #[command(flatten)]
    settings: Settings,
}

pub(super) fn run(args: Args) -> Result<()> {
    let address = args.listen.or(args.http.then(|| ([127, 0, 0, 1], 8080).into()));
    if address.is_none() && (args.allow_anonymous || !args.allowed_hosts.is_empty() || !args.allowed_origins.is_empty())
    {
        bail!(UsageError("--allow-anonymous, --allowed-host and --allowed-origin are for HTTP; add --http".into()));
    }
    // This comes first, as the default of `total-descriptors` follows it.
    raise_descriptor_limit();
    let config = Config::load(Inputs {
        http: HttpSettings::from_flags(args.allowed_hosts, args.allowed_origins, args.replica),
        listens: address.is_some(),
        searches: args.search,
        ..args.settings.inputs(&args.paths)
    })?;
    args.settings.file.mention_if_overlooked(&args.paths);
    match address {
        None => wiring::with_server(config, over_stdio),
        Some(address) => over_http(config, address, args.allow_anonymous),
    }
}

async fn over_stdio(server: &Server) -> Result<()> {
    signals::listen(server)?;
    tracing::info!("toolcell {} serves on stdio", env!("CARGO_PKG_VERSION"));
    if std::io::stdin().is_terminal() {
        tracing::warn!("waiting for an MCP client on a terminal; see `toolcell connect`, or try `toolcell call`");
    }
    server.serve_stdio().await
}

fn over_http(config: Config, address: SocketAddr, allow_anonymous: bool) -> Result<()> {
    let (_, auth) = config.listener.clone().context("the config was read for stdio")?;
    if auth.is_on() && allow_anonymous {
        bail!(UsageError("the config has [auth], so nobody comes in anonymously; drop --allow-anonymous".into()));
    }
    if !auth.is_on() && !allow_anonymous && !address.ip().to_canonical().is_loopback() {
        let remedy = "add [[auth.tokens]] or [auth.oauth] to the config, or pass --allow-anonymous";
        bail!("anyone who can reach {address} could call every tool; {remedy}");
    }
    wiring::with_server(config, async |server| {
        let listener =
            listen(address).with_context(|| format!("cannot listen on {address}; choose another with --listen"))?;
        signals::listen(server)?;
        let (version, who) = (env!("CARGO_PKG_VERSION"), if auth.is_on() { "with" } else { "without" });
        tracing::info!("toolcell {version} listens on http://{}/mcp {who} authentication", listener.local_addr()?);
        server.serve_http(listener).await
    })
}

fn listen(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // For a restart. On Windows it would let another program take the port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// A port alone means loopback.
fn parse_address(text: &str) -> Result<SocketAddr, &'static str> {
    let whole = text.parse::<u16>().map_or_else(|_| text.to_owned(), |port| format!("127.0.0.1:{port}"));
    let found = whole.to_socket_addrs().ok().and_then(|addresses| addresses.min_by_key(SocketAddr::is_ipv6));
    found.ok_or("write it like 127.0.0.1:8080, [::1]:8080 or 0.0.0.0:8080")
}

fn raise_descriptor_limit() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        const ENOUGH: u64 = 64 * 1024;
        let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
        let wanted = maximum.unwrap_or(ENOUGH).min(ENOUGH);
        if current.is_some_and(|current| current < wanted) {
            // If it fails, the budget follows the lower limit.
            let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum });
        }
    }
}
