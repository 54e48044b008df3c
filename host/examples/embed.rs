use axum::{Router, routing::get};
use toolcell_server::{Caller, Component, Folder, Server};

fn main() -> anyhow::Result<()> {
    // Workers are copies of this program, and they leave `main` here.
    toolcell_server::run_child_if_asked();
    tokio::runtime::Runtime::new()?.block_on(async {
        let tool = Component::from_file("tools/echo.wasm").folder(Folder::new("data")?.at("/data")?);
        let server = Server::builder().component(tool).build()?;
        // Here a proxy in front has logged the user in, and names them in a header.
        let mcp = server.route(|request| Some(Caller::named(request.headers.get("x-user")?.to_str().ok()?)));
        let app = Router::new().route("/", get("Hello")).route("/mcp", mcp);
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
        eprintln!("listening on http://{}", listener.local_addr()?);
        Ok(axum::serve(listener, app).await?)
    })
}
