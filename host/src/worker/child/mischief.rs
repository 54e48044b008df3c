//! Stands in for a worker that has been taken over. Release builds lack it.
//!
//! Under the failpoints `escape` and `escape-unconfined`, a call whose arguments have a `mischief` runs no guest.

use super::link::HostLink;
use crate::guest::{Complete, Input, RelayedOutcome, RoundOutcome};
use crate::runtime::confinement::escape;
use crate::sandbox::broker::{BrokerLink, BrokerRequest, HttpStep, RequestHead, StoreOperation};
use crate::worker::frames::{FromWorker, WorkerOutcome};
use crate::worker::wire;
use serde_json::Value;
use std::hint::black_box;
use std::time::Duration;

pub(super) async fn obey(failpoint: Option<&str>, input: &Input, link: &HostLink) -> Option<WorkerOutcome> {
    let (Some(_), Input::Tool(json)) = (failpoint.filter(|name| name.starts_with("escape")), input) else {
        return None;
    };
    let orders: Value = serde_json::from_str(json.get()).ok()?;
    let send = |frame: Vec<u8>| drop(link.outbox.frames.send((frame, None)));
    let progress = || FromWorker::Progress { done: 1.0, total: None, message: None };
    let said = match orders["mischief"].as_str()? {
        "escape" => escape::attempt(&orders["orders"]).to_string(),
        "store" => {
            let request =
                BrokerRequest::Store { bucket: "probe".into(), key: "k".into(), operation: StoreOperation::Get };
            format!("{:?}", link.ask(request).await)
        }
        "request" => format!("{:?}", link.ask(BrokerRequest::Http(1, HttpStep::Send(head_of(&orders)?))).await),
        "result" => {
            let extra = Some(orders["extra"].to_string());
            let structured = orders["structured"].as_str().map(String::from);
            return Some(WorkerOutcome::Outcome(RelayedOutcome::Tool {
                content: Default::default(),
                structured,
                is_error: false,
                extra,
            }));
        }
        "crash" => std::process::abort(),
        "stall" => loop {
            std::thread::sleep(Duration::MAX);
        },
        mischief => {
            let mut hoard = Vec::new();
            match mischief {
                "another-call" => send(wire::encode(link.call + 1000, &progress())),
                "garbage" => send(wire::encode(link.call, &[0xff_u8; 9])),
                "endless-frame" => send([link.call, u64::MAX].map(u64::to_le_bytes).concat()),
                "hoard" => hoard.resize(400 << 20, 1_u8),
                _ => {}
            }
            loop {
                black_box(&hoard);
                if mischief == "flood" {
                    send(wire::encode(link.call, &progress()).repeat(2000));
                }
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
        }
    };
    Some(WorkerOutcome::Outcome(RelayedOutcome::of(RoundOutcome::Complete(Complete::text(said, false)), input)))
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
