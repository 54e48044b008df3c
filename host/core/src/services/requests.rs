//! The interface itself, and the list of what can be asked through it.

use super::client::{CanAsk, Notice, RequestMeta, Subscriptions};
use super::files::{FileAnswer, FileError, FileRequest};
use super::http::{HttpAnswer, HttpFailure, HttpRequest, NameLookup};
use super::store::{StoreAnswer, StoreFailure, StoreRequest};
use super::tools::{ToolAnswer, ToolRequest};
use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use std::net::IpAddr;

/// The server, as one round of one call sees it.
pub trait HostServices: Send + Sync {
    /// Requests begin in the order of these calls. There is no answer once the round has ended.
    fn request(&self, request: Request) -> BoxFuture<'static, Option<Answer>>;

    /// Does not wait. A notice that comes too fast for the client is dropped.
    fn notify(&self, notice: Notice);
}

/// One case of [`Request`], with the type of its answer.
pub trait ServiceRequest: Into<Request> {
    type Answer;

    /// Gives `None` for the answer to another type of request.
    fn take_answer(answer: Answer) -> Option<Self::Answer>;
}

macro_rules! services {
    ($($name:ident($request:ty) -> $answer:ty;)*) => {
        #[derive(Debug, Serialize, Deserialize)]
        pub enum Request {
            $($name($request),)*
        }

        #[derive(Debug, Serialize, Deserialize)]
        pub enum Answer {
            $($name($answer),)*
        }

        $(
            impl From<$request> for Request {
                fn from(request: $request) -> Self {
                    Self::$name(request)
                }
            }

            impl ServiceRequest for $request {
                type Answer = $answer;

                fn take_answer(answer: Answer) -> Option<$answer> {
                    if let Answer::$name(answer) = answer { Some(answer) } else { None }
                }
            }
        )*
    };
}

services! {
    Files(FileRequest) -> Result<FileAnswer, FileError>;
    Http(HttpRequest) -> Result<HttpAnswer, HttpFailure>;
    Store(StoreRequest) -> Result<StoreAnswer, StoreFailure>;
    Tools(ToolRequest) -> ToolAnswer;
    CanAsk(CanAsk) -> bool;
    Meta(RequestMeta) -> String;
    Subscriptions(Subscriptions) -> Vec<String>;
    Lookup(NameLookup) -> Result<Vec<IpAddr>, HttpFailure>;
}
