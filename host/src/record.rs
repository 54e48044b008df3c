//! Reads the record of calls, while servers append to it and move it aside.

use anyhow::{Context, Result, ensure};
use same_file::Handle;
use serde_json::Value;
use std::collections::VecDeque;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek};
use std::path::PathBuf;
use toolcell_server::config::{Config, record_files};
use toolcell_server::review::shown;

const VERSION: u64 = 1;
/// No record is this long, so a file of another kind cannot fill the memory.
const MAX_LINE: u64 = 4 << 20;

pub(crate) struct Records {
    /// The files that are yet to be opened. The last one stays, as new lines go to whichever file has its path.
    paths: VecDeque<PathBuf>,
    open: Option<BufReader<File>>,
    line: Vec<u8>,
    /// How many lines so far were no records.
    pub(crate) skipped: usize,
}

impl Records {
    /// The config's audit file, or else the user's own record.
    pub(crate) fn of(config: &Config) -> Self {
        let audit = config.audit.as_ref().map(|audit| vec![audit.path.clone()]);
        Self::in_files(audit.or_else(|| record_files().map(Vec::from)).unwrap_or_default())
    }

    pub(crate) fn in_files(paths: Vec<PathBuf>) -> Self {
        Self { paths: paths.into(), open: None, line: Vec::new(), skipped: 0 }
    }

    pub(crate) fn newest_path(&self) -> String {
        self.paths.back().map_or("your data folder".into(), |path| shown(path))
    }

    /// The oldest comes first. After it has given none, it gives those that have been added since.
    pub(crate) fn next(&mut self) -> Result<Option<Value>> {
        self.advance().with_context(|| format!("cannot read the record of calls in {}", self.newest_path()))
    }

    fn advance(&mut self) -> Result<Option<Value>> {
        loop {
            if let Some(record) = self.read_line()? {
                return Ok(Some(record));
            }
            if self.is_at_newest() {
                return Ok(None);
            }
            // A server may have added lines just before it moved the file aside.
            if let Some(record) = self.read_line()? {
                return Ok(Some(record));
            }
            let is_last = self.paths.len() <= 1;
            let path = if is_last { self.paths.back().cloned() } else { self.paths.pop_front() };
            self.open = path.filter(|path| path.is_file()).map(File::open).transpose()?.map(BufReader::new);
            self.line.clear();
            if is_last && self.open.is_none() {
                return Ok(None);
            }
        }
    }

    fn read_line(&mut self) -> Result<Option<Value>> {
        let Some(file) = &mut self.open else { return Ok(None) };
        while file.take(MAX_LINE).read_until(b'\n', &mut self.line)? > 0 {
            let text = self.line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.line);
            let record = serde_json::from_slice::<Value>(text).ok().filter(|record| record["outcome"].is_string());
            // The rest of a line that is being written comes later.
            if record.is_some() || text.ends_with(b"\n") || text.len() as u64 >= MAX_LINE {
                self.skipped += usize::from(record.is_none() && !text.trim_ascii().is_empty());
                self.line.clear();
            }
            if let Some(record) = record {
                let version = &record["version"];
                ensure!(
                    version == VERSION,
                    "it has version {version}, and this toolcell reads {VERSION}; upgrade toolcell"
                );
                return Ok(Some(record));
            }
        }
        Ok(None)
    }

    /// A file that has been cut short in its place is another one too.
    fn is_at_newest(&mut self) -> bool {
        let (Some(open), Some(path)) = (&mut self.open, self.paths.back()) else { return false };
        let mut compare = || {
            let is_same = Handle::from_file(open.get_ref().try_clone()?)? == Handle::from_path(path)?;
            std::io::Result::Ok(is_same && open.stream_position()? <= path.metadata()?.len())
        };
        compare().unwrap_or(false)
    }
}
