//! The one owner of stdout.

use crate::mcp::{Drain, Outgoing, Session};
use anyhow::{Context, Result};
use std::io::{self, ErrorKind};
use std::sync::Arc;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use toolcell_core::Time;
use toolcell_core::lane::LARGE;

pub(super) async fn run(
    mut drain: Drain,
    mut output: impl AsyncWrite + Unpin,
    session: Arc<Session>,
    patience: Time,
) -> Result<()> {
    let mut next = drain.next().await;
    while let Some(Outgoing { mut bytes, memory }) = next.take() {
        bytes.push(b'\n');
        // Small messages that are ready together go out in one write.
        while bytes.len() < LARGE
            && let Some(more) = drain.try_next()
        {
            if more.bytes.len() >= LARGE {
                next = Some(more);
                break;
            }
            bytes.extend_from_slice(&more.bytes);
            bytes.push(b'\n');
        }
        match write(&mut output, &bytes, &session, patience).await {
            Err(error) if is_departure(&error) => {
                tracing::info!("stopping, as the client no longer reads stdout ({error})");
                break;
            }
            written => written.context("cannot write to stdout")?,
        }
        drop((bytes, memory));
        if next.is_none() {
            next = drain.next().await;
        }
    }
    Ok(())
}

/// A client may take its time, until it has closed its side.
async fn write(
    output: &mut (impl AsyncWrite + Unpin),
    mut bytes: &[u8],
    session: &Session,
    patience: Time,
) -> io::Result<()> {
    let given_up = async || {
        session.closed().await;
        tokio::time::sleep(patience.0).await;
        io::Error::from(ErrorKind::TimedOut)
    };
    while !bytes.is_empty() {
        let step = async {
            let count = output.write(bytes).await?;
            output.flush().await.map(|()| count)
        };
        let count = tokio::select! { biased; count = step => count?, error = given_up() => return Err(error) };
        bytes = bytes.get(count..).filter(|_| count > 0).ok_or(ErrorKind::WriteZero)?;
    }
    Ok(())
}

fn is_departure(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::BrokenPipe | ErrorKind::ConnectionReset | ErrorKind::TimedOut)
}
