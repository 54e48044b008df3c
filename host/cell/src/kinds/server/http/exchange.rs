//! One request to the guest's handler.

use super::endpoint::Endpoint;
use super::response::{Answer, read, until_returned};
use crate::instance::{ActiveCell, GuestCall, Linked, Store, export};
use crate::kinds::server::message::Message;
use crate::kinds::server::received::Reply;
use bytes::Bytes;
use futures_util::future::{Either, select};
use futures_util::{StreamExt, stream};
use http::Request;
use http_body_util::{BodyExt, Full};
use serde_json::json;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;
use tokio::sync::oneshot;
use tokio::task::unconstrained;
use toolcell_core::Fault;
use wasmtime::component::{Component, ComponentExportIndex, Instance, Resource};
use wasmtime_wasi_http::p2::bindings::http::types::Scheme;
use wasmtime_wasi_http::{WasiBody, WasiHttpView, p3};

/// A guest may go on for this long after its reply, to store something or to close its stream.
const GRACE: Duration = Duration::from_millis(500);

pub(in crate::kinds) struct Handler {
    linked: Arc<Linked>,
    handle: ComponentExportIndex,
    /// Whether it is the handler of WASI 0.3.
    is_async: bool,
}

/// What follows a request. An instance can take another only if it has returned from this one.
#[derive(PartialEq)]
enum Then {
    NextRequest,
    End,
}

impl Handler {
    pub(in crate::kinds) fn of(component: &Component, linked: &Arc<Linked>) -> Option<Self> {
        let [newer, older] = ["wasi:http/handler@0.3.0", "wasi:http/incoming-handler@0.2.0"]
            .map(|it| export(component, Some(it), "handle"));
        Some(Self { linked: linked.clone(), handle: newer.or(older)?, is_async: newer.is_some() })
    }

    /// Sends a request to a fresh instance, after the handshake if it needs one.
    pub(super) async fn ask(
        &self,
        call: &GuestCall<'_>,
        endpoint: &Endpoint,
        message: &Message,
        mirrored: &[(&str, String)],
    ) -> Result<Reply, Fault> {
        let mut active = ActiveCell::open(&self.linked, call)?;
        let work = async {
            let mut session = None;
            if endpoint.needs_handshake {
                let initialize = endpoint.request(&Message::initialize(&endpoint.revision, &json!({})), &[], None)?;
                session = self.post(&mut active, call, initialize, Then::NextRequest).await?.session;
                let initialized = Message::new("notifications/initialized", json!({}));
                self.post(&mut active, call, endpoint.request(&initialized, &[], session.as_ref())?, Then::NextRequest)
                    .await?;
            }
            self.post(&mut active, call, endpoint.request(message, mirrored, session.as_ref())?, Then::End).await
        };
        let answer = work.await;
        let Answer { status, reply, .. } = active.finish(answer)?;
        reply.ok_or_else(|| {
            Fault::invalid_result(format_args!("HTTP status {} with no JSON-RPC reply", status.as_u16()))
        })
    }

    async fn post(
        &self,
        active: &mut ActiveCell<'_>,
        call: &GuestCall<'_>,
        request: Request<Vec<u8>>,
        then: Then,
    ) -> wasmtime::Result<Answer> {
        let _request_memory = call.scope.memory.reserve(request.body().len())?;
        let (store, instance) = active.instantiate().await?;
        let request = request.map(|bytes| Full::new(Bytes::from(bytes)).map_err(|never| match never {}).boxed_unsync());
        if self.is_async {
            return Box::pin(self.post_async(store, instance, call, request)).await;
        }
        let (sender, receiver) = oneshot::channel();
        let mut http = store.data_mut().http();
        let params = (http.new_incoming_request(Scheme::Http, request)?, http.new_response_outparam(sender)?);
        let handle = instance.get_typed_func::<_, ()>(&mut *store, self.handle)?;

        let has_returned = AtomicBool::new(false);
        let running = pin!(handle.call_async(store, params));
        // With no budget to run out of, a wait for the guest's output means that there is none.
        let reading = pin!(unconstrained(async {
            let response = until_returned(stream::once(receiver), &has_returned).next().await.and_then(Result::ok);
            let response = response.ok_or_else(|| Fault::invalid_result("it sent no HTTP response"))?;
            read(call, response.map_err(http_error)?, &has_returned).await
        }));
        match select(running, reading).await {
            Either::Left((returned, reading)) => {
                returned?;
                has_returned.store(true, Relaxed);
                Ok(reading.await?.0)
            }
            Either::Right((read, mut running)) => {
                let (answer, body) = read?;
                if !ends_within_grace(&mut running, body).await && then == Then::NextRequest {
                    running.await?;
                }
                Ok(answer)
            }
        }
    }

    /// Such a handler returns its response first, and writes the body in a task that goes on.
    async fn post_async(
        &self,
        store: &mut Store,
        instance: Instance,
        call: &GuestCall<'_>,
        request: Request<WasiBody>,
    ) -> wasmtime::Result<Answer> {
        type Handled = (Result<Resource<p3::Response>, p3::bindings::http::types::ErrorCode>,);
        let http = store.data_mut().http();
        let mut request = p3::Request::from_http(http.hooks, request).0;
        (request.scheme, request.authority) = (Some(http::uri::Scheme::HTTP), "localhost".parse().ok());
        let request = http.table.push(request)?;
        let handle = instance.get_typed_func::<_, Handled>(&mut *store, self.handle)?;
        let response = handle.call_async(&mut *store, (request,)).await?.0.map_err(http_error)?;
        let response = store.data_mut().table.delete(response)?.into_http(&mut *store, async { Ok(()) })?;
        let reading = store.run_concurrent(async |store| {
            let (answer, body) = read(call, response, &AtomicBool::new(false)).await?;
            ends_within_grace(poll_fn(|context| store.poll_no_interesting_tasks(context)), body).await;
            Ok(answer)
        });
        reading.await?
    }
}

/// A guest whose stream is closed under it may trap, so the rest of the body is read meanwhile.
async fn ends_within_grace(running: impl Future, body: WasiBody) -> bool {
    let drain = async {
        body.into_data_stream().for_each(async |_| ()).await;
        std::future::pending::<()>().await
    };
    tokio::time::timeout(GRACE, async { drop(select(pin!(running), pin!(drain)).await) }).await.is_ok()
}

fn http_error(code: impl std::fmt::Display) -> Fault {
    Fault::invalid_result(format_args!("the HTTP error {code}"))
}
