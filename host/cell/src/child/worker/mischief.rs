//! Stands in for a worker that has been taken over. Release builds lack it.
//!
//! Under the failpoints `escape` and `escape-unconfined`, a call whose arguments have a `mischief` runs no guest.

use super::link::ServerLink;
use crate::child::channel;
use crate::child::confinement::escape;
use crate::child::frames::FromWorker;
use serde_json::Value;
use std::hint::black_box;
use std::time::Duration;
use toolcell_core::returned::ToolResult;
use toolcell_core::services::HostServices;
use toolcell_core::services::client::Notice;
use toolcell_core::services::files::{FileRequest, OpenHow};
use toolcell_core::services::http::{HttpRequest, HttpStep, RequestHead};
use toolcell_core::services::store::{StoreOperation, StoreRequest};
use toolcell_core::{Input, Returned};

pub(super) async fn obey(failpoint: Option<&str>, input: &Input, link: &ServerLink) -> Option<Returned> {
    let (Some(_), Input::Tool(json)) = (failpoint.filter(|name| name.starts_with("escape")), input) else {
        return None;
    };
    let orders: Value = serde_json::from_str(json.get()).ok()?;
    let send = |frame| drop(link.outbox.frames.send((frame, None)));
    let progress = |call: u64| {
        channel::encode(&(call, Some(FromWorker::Notice(Notice::Progress { done: 1.0, total: None, message: None }))))
    };
    let said = match orders["mischief"].as_str()? {
        "escape" => escape::attempt(&orders["orders"]).to_string(),
        "store" => {
            let request = StoreRequest { bucket: "probe".into(), key: "k".into(), operation: StoreOperation::Get };
            format!("{:?}", link.request(request.into()).await)
        }
        "request" => {
            let request = HttpRequest { exchange: 1, step: HttpStep::Send(Box::new(head_of(&orders)?)) };
            format!("{:?}", link.request(request.into()).await)
        }
        "open" => {
            let write = orders["write"] == true;
            let how = OpenHow { read: true, write, create: write, follow: true, ..OpenHow::default() };
            let request = FileRequest::Open { path: orders["path"].as_str()?.into(), how };
            format!("{:?}", link.request(request.into()).await)
        }
        "result" => {
            let extra = Some(orders["extra"].to_string());
            let structured = orders["structured"].as_str().map(String::from);
            return Some(Returned::Tool(ToolResult { structured, extra, ..ToolResult::default() }));
        }
        "crash" => std::process::abort(),
        "stall" => loop {
            std::thread::sleep(Duration::MAX);
        },
        mischief => {
            let mut hoard = Vec::new();
            match mischief {
                "another-call" => send(progress(link.call + 1000)),
                "garbage" => send(channel::encode(&(link.call, Some([0xff_u8; 9])))),
                "endless-frame" => send(vec![0; 16 << 20].into()),
                "hoard" => hoard.resize(400 << 20, 1_u8),
                _ => {}
            }
            loop {
                black_box(&hoard);
                if mischief == "flood" {
                    (0..500).for_each(|_| link.notify(Notice::Progress { done: 1.0, total: None, message: None }));
                }
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
        }
    };
    Some(Returned::Tool(ToolResult::text(said, false)))
}

fn head_of(orders: &Value) -> Option<RequestHead> {
    let header = orders["header"].as_str().map(|name| (name.to_owned(), b"forged".to_vec().into()));
    Some(RequestHead {
        method: "GET".into(),
        uri: orders["url"].as_str()?.into(),
        headers: header.into_iter().collect(),
        has_body: false,
        connect_timeout: None,
        first_byte_timeout: None,
        between_bytes_timeout: None,
    })
}
