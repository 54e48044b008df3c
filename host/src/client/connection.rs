//! The client behind `list` and `call`. It never waits for a server beyond `--timeout`.

use super::notices::ShowingNotices;
use super::unreadable::{InspectedClient, MAX_REPLY, Unreadable};
use super::user::User;
use crate::args::Settings;
use crate::error::UsageError;
use crate::terminal;
use crate::wiring::{self, run_alone};
use anyhow::{Context, Result, anyhow, bail, ensure};
use rmcp::model::ProtocolVersion;
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, RunningService, serve_client_with_lifecycle};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{RoleClient, ServiceError};
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::process::{Child, Command};
use tokio_util::task::AbortOnDropHandle;
use toolcell_core::{LimitSettings, Limits, text};
use toolcell_server::config::Config;
use toolcell_server::outbound;

/// How long a server has to end its session, or to exit once its stdin is closed.
const FAREWELL: Duration = Duration::from_millis(500);

pub(crate) type Client = RunningService<RoleClient, User>;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// A stdio server to start, in place of TARGET
    #[arg(last = true)]
    pub(crate) command: Vec<OsString>,
    /// Print the result as JSON
    #[arg(long)]
    pub(crate) json: bool,
    /// A bearer token for a URL
    #[arg(long, env = "TOOLCELL_TOKEN", hide_env_values = true)]
    token: Option<String>,
    #[command(flatten)]
    settings: Settings,
}

enum Remote<'a> {
    Url(&'a str, Option<&'a str>, reqwest::Client),
    Command(&'a OsString, &'a [OsString]),
}

impl Options {
    /// Connects to `target` or to the command, does `work`, and says goodbye.
    pub(crate) fn with_client<T>(
        &self,
        target: Option<&str>,
        work: impl AsyncFnOnce(&Client) -> Result<T>,
    ) -> Result<T> {
        let is_url = |text: &str| ["http://", "https://"].iter().any(|it| text.to_lowercase().starts_with(it));
        match (target, self.command.split_first()) {
            (Some(url), None) if is_url(url) => {
                let way_out = Config::read_outbound(self.settings.file.path().as_deref())?;
                // A redirect could take the token to another server.
                let web = outbound::client(&way_out)?.redirect(reqwest::redirect::Policy::none()).build()?;
                run_alone(self.remotely(Remote::Url(url, self.token.as_deref(), web), work))
            }
            (Some(path), None) => self.locally(path.into(), work),
            (None, Some((program, args))) => run_alone(self.remotely(Remote::Command(program, args), work)),
            _ => bail!(UsageError("name one server: a path, a URL, or a command after `--`".into())),
        }
    }

    /// Through the same core and the same front as `serve`, whose limits bound every wait.
    fn locally<T>(&self, path: PathBuf, work: impl AsyncFnOnce(&Client) -> Result<T>) -> Result<T> {
        self.settings.file.mention_if_overlooked(std::slice::from_ref(&path));
        wiring::with_server(self.settings.load(std::slice::from_ref(&path))?, async |server| {
            let (progress, shown) =
                (terminal::progress("Compiling".into(), None), toolcell_server::review::shown(&path));
            let served = server.ready().await;
            drop(progress);
            ensure!(!served.is_empty(), "{shown} has no component that can be served");

            let ends = <[_; 2]>::from(tokio::io::duplex(1 << 20));
            let [(our_input, our_output), (input, output)] = ends.map(tokio::io::split);
            let front = server.clone();
            let serving = AbortOnDropHandle::new(tokio::spawn(async move { front.serve_streams(input, output).await }));
            let unreadable = Unreadable::default();
            let input = unreadable.in_lines(our_input);
            let result = unreadable.or(async { work(&greet(input, our_output, either_era()).await?).await }).await;
            // The client is gone now, but a tool may have work to finish, and a server something to save.
            let _ = serving.await;
            if let Err(error) = server.finish_compiling_after_exit() {
                tracing::warn!("its code stays unoptimised, as no process can be started for that: {error:#}");
            }
            result
        })
    }

    async fn remotely<T>(&self, remote: Remote<'_>, work: impl AsyncFnOnce(&Client) -> Result<T>) -> Result<T> {
        let given = &self.settings.limits.0;
        if Limits::default().with(&LimitSettings { timeout: None, ..given.clone() }) != Limits::default() {
            tracing::warn!("of the limits, only --timeout applies to a server that is not a local file");
        }
        let (limit, mut child, mut client) = (Limits::default().with(given).timeout, None, None);
        let unreadable = Unreadable::default();
        let attempt = async {
            let mut greeted = remote.connect(either_era(), &mut child, &unreadable).await?;
            // Some older servers exit, or close the connection, on any request that they do not know.
            if greeted.as_ref().is_err_and(|error| !error.is_authorization_required()) {
                greeted = remote.connect(ClientLifecycleMode::Initialize, &mut child, &unreadable).await?;
            }
            work(client.insert(greeted.map_err(explain_greeting)?)).await
        };
        let result = tokio::time::timeout(limit.0, unreadable.or(attempt)).await.unwrap_or_else(|_| {
            Err(match client {
                Some(_) => anyhow!("the server gave no answer within {limit}; raise --timeout if it needs longer"),
                None => anyhow!("no MCP server answered within {limit}; check that it is one, or raise --timeout"),
            })
        });
        let _ = tokio::time::timeout(FAREWELL, async {
            if let Some(client) = client {
                let _ = client.cancel().await;
            }
            child.as_mut()?.wait().await.ok()
        })
        .await;
        result
    }
}

type Greeted = Result<Client, ClientInitializeError>;

impl Remote<'_> {
    async fn connect(
        &self,
        mode: ClientLifecycleMode,
        child: &mut Option<Child>,
        unreadable: &Unreadable,
    ) -> Result<Greeted> {
        match *self {
            Self::Url(url, token, ref web) => {
                let mut config = StreamableHttpClientTransportConfig::with_uri(url)
                    .max_sse_event_size(MAX_REPLY)
                    .max_json_response_size(MAX_REPLY);
                config.auth_header = token.map(String::from);
                let web = InspectedClient(web.clone(), unreadable.clone());
                let transport = StreamableHttpClientTransport::with_client(web, config);
                Ok(serve_client_with_lifecycle(User, ShowingNotices(transport), mode).await)
            }
            Self::Command(program, args) => {
                let started = Command::new(program)
                    .args(args)
                    .stdin(Stdio::piped())
                    .stdout(Stdio::piped())
                    .kill_on_drop(true)
                    .spawn();
                let child = child.insert(started.with_context(|| format!("cannot start {}", program.display()))?);
                let (input, output) = child.stdout.take().zip(child.stdin.take()).context("the server has no pipes")?;
                Ok(greet(unreadable.in_lines(input), output, mode).await)
            }
        }
    }
}

async fn greet(
    input: impl AsyncRead + Send + Unpin + 'static,
    output: impl AsyncWrite + Send + Unpin + 'static,
    mode: ClientLifecycleMode,
) -> Greeted {
    let transport = AsyncRwTransport::new_client(input, output).with_max_line_length(MAX_REPLY);
    serve_client_with_lifecycle(User, ShowingNotices(transport), mode).await
}

fn either_era() -> ClientLifecycleMode {
    ClientLifecycleMode::Auto { preferred_versions: vec![ProtocolVersion::V_2026_07_28], legacy_version: None }
}

fn explain_greeting(error: ClientInitializeError) -> anyhow::Error {
    match error {
        error if error.is_authorization_required() || error.auth_challenge().is_some() => {
            anyhow!("the server wants a valid token, and got none or refused it; set TOOLCELL_TOKEN, without `Bearer`")
        }
        ClientInitializeError::ConnectionClosed(_) => {
            anyhow!("the server closed the connection before it answered; check that it is an MCP server")
        }
        ClientInitializeError::TransportError { error, .. } => {
            anyhow!("no MCP server answered ({}); check the address or the command", causes(&*error.error))
        }
        error => anyhow!("it does not answer as an MCP server does ({})", causes(&error)),
    }
}

/// An error of the server's own stays a [`rmcp::ErrorData`].
pub(crate) fn explain(error: ServiceError) -> anyhow::Error {
    match error {
        ServiceError::McpError(error) => error.into(),
        ServiceError::TransportClosed => anyhow!("the server closed the connection before it answered"),
        ServiceError::TransportSend(error) => anyhow!("the exchange with the server failed: {}", causes(&*error.error)),
        error => anyhow!("the server's answer cannot be used: {}", causes(&error)),
    }
}

/// The outermost says what was tried, and the innermost why it failed.
fn causes(error: &dyn std::error::Error) -> String {
    let outer = text::line(&error.to_string(), 300);
    // rmcp hides the causes of these two.
    if outer.contains("error sending request") {
        return "cannot connect to it, or it does not speak HTTP".into();
    }
    if outer.ends_with("error decoding response body") {
        return "it closed the connection midway through its reply".into();
    }
    let inner = std::iter::successors(error.source(), |error| error.source()).last();
    let inner = inner.map(|inner| text::line(&inner.to_string(), 300)).filter(|inner| !outer.contains(inner));
    inner.map_or(outer.clone(), |inner| format!("{outer}: {inner}"))
}
