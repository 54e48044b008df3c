//! Tokens, and how rights end.

mod company;
mod issuers;
mod rotation;
