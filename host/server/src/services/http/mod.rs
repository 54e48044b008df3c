//! A guest's HTTP requests, to granted origins alone.

mod address;
mod body;
mod clients;
mod connect_timeout;
mod egress;
mod exchanges;
mod keys;
mod lookup;
mod mask;
mod sender;
mod transfer;
mod unpack;

pub(super) use clients::Clients;
pub(super) use exchanges::Exchanges;
pub(super) use lookup::look_up;
