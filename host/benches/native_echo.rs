//! What toolcell is measured against. Each runs as a child process, which is this program again.

use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ServerHandler, ServiceExt, tool, tool_handler, tool_router};
use std::sync::LazyLock;
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Builder;

pub(crate) const FLAG: &str = "--baseline";

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Arguments {
    text: String,
}

#[derive(Clone)]
struct Echo;

static ROUTER: LazyLock<ToolRouter<Echo>> = LazyLock::new(Echo::tool_router);

#[tool_router]
impl Echo {
    #[tool(description = "Returns its text.")]
    fn echo(&self, Parameters(Arguments { text }): Parameters<Arguments>) -> String {
        text
    }
}

#[tool_handler(router = ROUTER)]
impl ServerHandler for Echo {}

pub(crate) fn serve(name: &str) {
    let mut runtime =
        if name.ends_with("one-thread") { Builder::new_current_thread() } else { Builder::new_multi_thread() };
    let serving = async {
        match name {
            "rmcp-stdio" | "rmcp-stdio-one-thread" => {
                Echo.serve(rmcp::transport::stdio()).await.unwrap().waiting().await.unwrap();
            }
            "rmcp-http" => rmcp_over_http().await,
            "hyper" => bare_http().await,
            _ => panic!("there is no baseline {name}"),
        }
    };
    runtime.enable_all().build().unwrap().block_on(serving);
}

async fn rmcp_over_http() {
    let config = StreamableHttpServerConfig::default().with_legacy_session_mode(false).with_json_response(true);
    let service = StreamableHttpService::new(|| Ok(Echo), NeverSessionManager::default().into(), config);
    accept(|stream| {
        let service = TowerToHyperService::new(service.clone());
        tokio::spawn(hyper::server::conn::http1::Builder::new().serve_connection(stream, service));
    })
    .await;
}

/// Answers each request with its own body.
async fn bare_http() {
    let mirror = async |request: hyper::Request<Incoming>| {
        request.into_body().collect().await.map(|body| hyper::Response::new(Full::new(body.to_bytes())))
    };
    accept(|stream| {
        drop(tokio::spawn(hyper::server::conn::http1::Builder::new().serve_connection(stream, service_fn(mirror))))
    })
    .await;
}

async fn accept(serve: impl Fn(TokioIo<TcpStream>)) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    eprintln!("listens on http://{}/mcp", listener.local_addr().unwrap());
    loop {
        let (stream, _) = listener.accept().await.unwrap();
        stream.set_nodelay(true).unwrap();
        serve(TokioIo::new(stream));
    }
}
