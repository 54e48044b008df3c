//! Tokens, and how rights end.

mod company;
mod edits;
mod issuers;
mod lapses;
mod rotation;
