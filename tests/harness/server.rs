//! A running `toolcell serve`, with a client connected to it.

use super::{Client, Process};
use std::process::Stdio;
use tokio::process::Command;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Front {
    Stdio,
    Http,
}

pub(crate) const FRONTS: [Front; 2] = [Front::Stdio, Front::Http];

pub(crate) struct Server {
    pub(crate) client: Client,
    pub(crate) process: Process,
    /// Empty on stdio.
    pub(crate) address: String,
}

impl Server {
    pub(crate) async fn start(mut command: Command, front: Front) -> Self {
        if front == Front::Http {
            return Self::listen(command, "127.0.0.1:0").await;
        }
        let mut process = Process::spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()));
        let client = Client::on_pipes(process.child.stdin.take().unwrap(), process.child.stdout.take().unwrap());
        Self { client, process, address: String::new() }
    }

    pub(crate) async fn listen(mut command: Command, address: &str) -> Self {
        let process = Process::spawn(command.args(["--http", "--listen", address]));
        let line = process.logged("listens on http://").await;
        let address = line.split("http://").nth(1).unwrap().split('/').next().unwrap().to_owned();
        Self { client: Client::at(&format!("http://{address}/mcp")), process, address }
    }

    pub(crate) fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    /// Another client of an HTTP server.
    pub(crate) fn connect(&self) -> Client {
        Client::at(&self.url("/mcp"))
    }

    pub(crate) async fn get(&self, path: &str) -> (u16, String) {
        let response = self.web().get(self.url(path)).send().await.unwrap();
        (response.status().as_u16(), response.text().await.unwrap())
    }
}

impl std::ops::Deref for Server {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}
