//! One face over three kinds of component: toolcell's world, plain WIT, and WASI commands.

mod coerce;
mod command;
mod description;
mod lint;
mod outcome;
pub mod plain;
mod program;
mod schema;
mod shape;
mod sketch;
mod tool;
mod validator;
mod world;

pub use description::{Description, Entry, Kind, Listing, text_of};
pub use lint::refusable;
pub use outcome::{Block, Complete, Failure, InputRequired, Outcome, Question, strip_protocol_meta};
pub use program::{Call, Program, Runtime};
pub use schema::Mirrored;
pub use shape::Shape;
pub use sketch::Sketch;
pub use tool::{Arguments, Tool};
pub use world::{Level, Port, Reference};
