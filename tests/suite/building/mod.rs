//! What `toolcell build` takes, finds and refuses in a tool for the Python or TypeScript SDK.

mod data_files;
mod projects;
mod state;
