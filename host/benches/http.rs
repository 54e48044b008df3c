//! A lean HTTP client, so that most of the machine is left to the server.

use crate::echo;
use crate::report::{TURN, Turn};
use crate::server::Server;
use memchr::memmem::find;
use std::time::Instant;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::task::JoinSet;

pub(crate) fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(work)
}

pub(crate) struct Connection {
    stream: TcpStream,
    headers: String,
    buffer: Vec<u8>,
}

impl Connection {
    pub(crate) async fn open(address: &str, token: Option<&str>) -> Self {
        let stream = TcpStream::connect(address).await.unwrap();
        stream.set_nodelay(true).unwrap();
        let authorization = token.map(|token| format!("authorization: Bearer {token}\r\n")).unwrap_or_default();
        let headers = format!(
            "POST /mcp HTTP/1.1\r\nhost: {address}\r\n{authorization}content-type: application/json\r\n\
             accept: application/json, text/event-stream\r\nmcp-protocol-version: 2026-07-28\r\nmcp-method: tools/call"
        );
        Self { stream, headers, buffer: Vec::with_capacity(4096) }
    }

    pub(crate) async fn send(&mut self, tool: &str, body: &str) {
        let request = format!("{}\r\nmcp-name: {tool}\r\ncontent-length: {}\r\n\r\n{body}", self.headers, body.len());
        self.stream.write_all(request.as_bytes()).await.unwrap();
    }

    /// Returns the body of the response.
    pub(crate) async fn ask(&mut self, tool: &str, body: &str) -> &[u8] {
        self.send(tool, body).await;
        self.buffer.clear();
        loop {
            assert!(self.stream.read_buf(&mut self.buffer).await.unwrap() > 0, "the server closed the connection");
            let Some(end) = find(&self.buffer, b"\r\n\r\n") else { continue };
            let head = str::from_utf8(&self.buffer[..end]).unwrap();
            let length = head.split_once("content-length: ").unwrap_or_else(|| panic!("no length: {head}")).1;
            if self.buffer.len() == end + 4 + length.lines().next().unwrap().parse::<usize>().unwrap() {
                return &self.buffer[end + 4..];
            }
        }
    }

    /// With its head.
    pub(crate) fn last_response_length(&self) -> usize {
        self.buffer.len()
    }

    pub(crate) async fn echo(&mut self, id: u64) {
        assert_eq!(echo::check(self.ask("echo", &echo::small(id)).await), id);
    }
}

/// Small echoes, one at a time on each of `connections`.
pub(crate) fn small(server: &mut Server, connections: usize, token: Option<&str>) -> Turn {
    let (address, start, cpu) = (server.address(), Instant::now(), server.cpu());
    let latencies = block_on(async {
        let mut tasks = JoinSet::new();
        for _ in 0..connections {
            let mut connection = Connection::open(&address, token).await;
            tasks.spawn(async move {
                let mut latencies = Vec::new();
                while start.elapsed() < TURN {
                    let sent = Instant::now();
                    connection.echo(latencies.len() as u64).await;
                    latencies.push(sent.elapsed());
                }
                latencies
            });
        }
        tasks.join_all().await.concat()
    });
    Turn::of(&latencies, start.elapsed(), server.cpu() - cpu)
}
