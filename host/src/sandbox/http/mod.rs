//! `wasi:http`, to granted origins alone.

mod address;
mod broker;
mod clients;
mod connect_timeout;
mod egress;
mod failure;
mod mask;
mod relay;
mod request_body;
mod request_parts;
mod sender;
mod transfer;

pub use broker::HttpBroker;
pub(super) use clients::Clients;
pub(super) use request_parts::link;
pub(super) use sender::Sender;
