//! One client, with one message on each line.

mod lines;
mod reader;
mod streams;
mod writer;

pub use lines::Lines;
pub(crate) use streams::Streams;

use crate::config::Caller;
use crate::mcp::{Exchange, McpServer, Outbox, Session};
use anyhow::{Context, Result};
use std::sync::Arc;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::task::AbortOnDropHandle;

/// Serves until the input has ended and its calls are answered, the output breaks, or the server is stopped.
pub(crate) async fn serve(
    server: Arc<McpServer>,
    input: Box<dyn AsyncRead + Unpin + Send>,
    output: Box<dyn AsyncWrite + Unpin + Send>,
) -> Result<()> {
    let session = Session::new();
    let caller = Caller::anonymous();
    let (outbox, drain) = Outbox::open();
    let patience = server.limits().shutdown_timeout;
    server.supervisor().spawn("notices", server.notify(session.clone(), caller.clone(), outbox.clone()));
    let exchange =
        Exchange { caller, session: Some(session.clone()), outbox: Some(outbox.clone()), streams: None, headers: None };

    // These are tasks, because waking the future that a runtime blocks on costs a system call.
    let mut reader = AbortOnDropHandle::new(tokio::spawn(reader::run(server.clone(), exchange.into(), outbox, input)));
    let mut writer = AbortOnDropHandle::new(tokio::spawn(writer::run(drain, output, session.clone(), patience)));
    let read = tokio::select! {
        biased;
        read = &mut reader => read.context("the reader of stdin died")?.context("cannot read stdin"),
        written = &mut writer => return written.context("the writer of stdout died")?,
        () = server.supervisor().stopping() => Ok(()),
    };
    drop(reader);
    session.close();
    // The writer ends when the last request has let go of the outbox.
    tokio::select! {
        written = writer => written.context("the writer of stdout died")??,
        () = server.out_of_time() => {}
    }
    server.stop_servers().await;
    read
}
