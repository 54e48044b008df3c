//! `wasi:http`, to granted origins alone.

mod address;
mod clients;
mod mask;
mod request_parts;
mod sender;
mod transfer;

pub(super) use clients::Clients;
pub(super) use request_parts::link;
pub(super) use sender::Sender;
