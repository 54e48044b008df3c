//! The process's stdin and stdout.
//!
//! Tokio's own hand each read and write to another thread. Pipes and sockets, which is what clients
//! give us, can be polled instead.

use tokio::io::{AsyncRead, AsyncWrite};

type Input = Box<dyn AsyncRead + Unpin + Send>;
type Output = Box<dyn AsyncWrite + Unpin + Send>;

/// Puts the streams back as it found them when dropped: a shell may share them with the next program.
#[derive(Default)]
pub(crate) struct Streams {
    #[cfg(unix)]
    changed: Vec<(std::os::fd::OwnedFd, rustix::fs::OFlags)>,
}

#[cfg(unix)]
impl Streams {
    /// Must be called in a runtime.
    pub(crate) fn open(&mut self) -> std::io::Result<(Input, Output)> {
        use tokio::net::unix::pipe::{Receiver, Sender};
        let input: Input = match self.pollable(std::io::stdin()) {
            Some(fd) => Box::new(Receiver::from_owned_fd_unchecked(fd)?),
            None => Box::new(tokio::io::stdin()),
        };
        let output: Output = match self.pollable(std::io::stdout()) {
            Some(fd) => Box::new(Sender::from_owned_fd_unchecked(fd)?),
            None => Box::new(tokio::io::stdout()),
        };
        Ok((input, output))
    }

    fn pollable(&mut self, stream: impl std::os::fd::AsFd) -> Option<std::os::fd::OwnedFd> {
        use rustix::fs::{FileType, OFlags, fcntl_getfl, fcntl_setfl, fstat};
        let fd = stream.as_fd().try_clone_to_owned().ok()?;
        if !matches!(FileType::from_raw_mode(fstat(&fd).ok()?.st_mode), FileType::Fifo | FileType::Socket) {
            return None;
        }
        let flags = fcntl_getfl(&fd).ok()?;
        self.changed.push((fd.try_clone().ok()?, flags));
        fcntl_setfl(&fd, flags | OFlags::NONBLOCK).ok()?;
        // A large message then crosses with a sixteenth of the wake-ups. Only a pipe has a size.
        #[cfg(target_os = "linux")]
        let _ = rustix::pipe::fcntl_setpipe_size(&fd, 1 << 20);
        Some(fd)
    }
}

#[cfg(unix)]
impl Drop for Streams {
    fn drop(&mut self) {
        // The order is reversed, as both may be one socket.
        for (fd, flags) in self.changed.drain(..).rev() {
            let _ = rustix::fs::fcntl_setfl(fd, flags);
        }
    }
}

#[cfg(not(unix))]
impl Streams {
    pub(crate) fn open(&mut self) -> std::io::Result<(Input, Output)> {
        Ok((Box::new(tokio::io::stdin()), Box::new(tokio::io::stdout())))
    }
}
