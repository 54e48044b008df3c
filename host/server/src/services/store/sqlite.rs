//! The embedded store: one file, which several processes may share.

use super::backend::{Backend, Bucket, LedgerOperation, StoreError};
use anyhow::{Context, ensure};
use rusqlite::{Connection, OptionalExtension, Transaction, TransactionBehavior};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};
use tokio::sync::Mutex;
use toolcell_core::services::store::KEYS_PER_PAGE;

/// The format's version, kept in `PRAGMA user_version`.
const VERSION: i32 = 1;
/// How long another process may hold the file.
const PATIENCE: Duration = Duration::from_secs(10);

const SCHEMA: &str = "
    CREATE TABLE entries (
        space TEXT NOT NULL, bucket TEXT NOT NULL, key TEXT NOT NULL, value BLOB NOT NULL,
        PRIMARY KEY (space, bucket, key)
    );
    CREATE TABLE usage (space TEXT PRIMARY KEY, bytes INTEGER NOT NULL);
";

/// Nothing in it lasts, and a release that does not know it can share the file, so it needs no new version.
const LEDGER: &str = "
    CREATE TABLE IF NOT EXISTS ledger (key TEXT PRIMARY KEY, expires INTEGER NOT NULL, value BLOB NOT NULL);
    CREATE INDEX IF NOT EXISTS ledger_by_expiry ON ledger (expires);
";

pub(super) struct Sqlite {
    path: Option<PathBuf>,
    /// Calls wait for it without a thread, so the store holds at most one.
    connection: Arc<Mutex<Option<Connection>>>,
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        Self::Down(error.into())
    }
}

impl Sqlite {
    pub(super) fn new(path: Option<PathBuf>) -> Self {
        Self { path, connection: Arc::default() }
    }

    async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Connection) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        let path = self.path.clone().context("there is no data directory; set `path` under [keyvalue]")?;
        let mut kept = self.connection.clone().lock_owned().await;
        let task = tokio::task::spawn_blocking(move || {
            let mut connection =
                kept.take().map_or_else(|| open(&path).with_context(|| path.display().to_string()), Ok)?;
            let result = work(&mut connection);
            *kept = (!matches!(result, Err(StoreError::Down(_)))).then_some(connection);
            result
        });
        task.await.context("the store's task failed")?
    }
}

fn open(path: &Path) -> anyhow::Result<Connection> {
    path.parent().map(std::fs::create_dir_all).transpose()?;
    // Private from the start. An existing file is not opened here: closing it would drop SQLite's locks.
    let mut options = std::fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let _ = options.write(true).create_new(true).open(path);

    let mut connection = Connection::open(path)?;
    connection.busy_timeout(PATIENCE)?;
    // Turning the log on ignores the busy time-out when two processes try it together.
    let started = Instant::now();
    while let Err(error) = connection.pragma_update(None, "journal_mode", "WAL") {
        ensure!(
            error.sqlite_error_code() == Some(rusqlite::ErrorCode::DatabaseBusy) && started.elapsed() < PATIENCE,
            error
        );
        std::thread::sleep(Duration::from_millis(10));
    }
    connection.pragma_update(None, "synchronous", "FULL")?;
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    match transaction.pragma_query_value(None, "user_version", |row| row.get(0))? {
        0 => transaction.execute_batch(&format!("{SCHEMA} PRAGMA user_version = {VERSION};"))?,
        version => {
            ensure!(version == VERSION, "it has version {version} and this toolcell reads {VERSION}; upgrade toolcell")
        }
    }
    transaction.execute_batch(LEDGER)?;
    transaction.commit()?;
    Ok(connection)
}

fn get(connection: &Connection, bucket: &Bucket, key: &str) -> rusqlite::Result<Option<Vec<u8>>> {
    let mut query =
        connection.prepare_cached("SELECT value FROM entries WHERE space = ? AND bucket = ? AND key = ?")?;
    query.query_row((&bucket.space, &bucket.name, key), |row| row.get(0)).optional()
}

/// Replaces `old` by `new` and commits, if the quota has room.
fn replace(
    transaction: Transaction,
    bucket: &Bucket,
    key: &str,
    old: Option<&[u8]>,
    new: Option<&[u8]>,
) -> Result<(), StoreError> {
    let size = |value: Option<&[u8]>| value.map_or(0, |value| (bucket.overhead(key) + value.len()) as i64);
    let growth = size(new) - size(old);
    let used: i64 = transaction
        .prepare_cached(
            "INSERT INTO usage VALUES (?1, ?2) ON CONFLICT DO UPDATE SET bytes = bytes + ?2 RETURNING bytes",
        )?
        .query_row((&bucket.space, growth), |row| row.get(0))?;
    if growth > 0 && used > bucket.quota as i64 {
        return Err(StoreError::Full(bucket.quota));
    }
    let (space, name) = (&bucket.space, &bucket.name);
    match new {
        Some(value) => {
            transaction.prepare_cached("REPLACE INTO entries VALUES (?, ?, ?, ?)")?.execute((space, name, key, value))
        }
        None => transaction
            .prepare_cached("DELETE FROM entries WHERE space = ? AND bucket = ? AND key = ?")?
            .execute((space, name, key)),
    }?;
    Ok(transaction.commit()?)
}

fn on_ledger(connection: &mut Connection, key: &str, operation: LedgerOperation) -> rusqlite::Result<Option<Vec<u8>>> {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as i64;
    match operation {
        LedgerOperation::Get => {
            let mut query = connection.prepare_cached("SELECT value FROM ledger WHERE key = ? AND expires > ?")?;
            query.query_row((key, now), |row| row.get(0)).optional()
        }
        LedgerOperation::Take => {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            transaction.execute("DELETE FROM ledger WHERE expires <= ?", [now])?;
            let taken =
                transaction.query_row("DELETE FROM ledger WHERE key = ? RETURNING value", [key], |row| row.get(0));
            let taken = taken.optional()?;
            transaction.commit().map(|()| taken)
        }
        LedgerOperation::Put { value, ttl, replaces } => {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            transaction.execute("DELETE FROM ledger WHERE expires <= ?", [now])?;
            let insert =
                format!("INSERT OR {} INTO ledger VALUES (?, ?, ?)", if replaces { "REPLACE" } else { "IGNORE" });
            transaction.execute(&insert, (key, now + ttl.as_millis() as i64, &*value))?;
            transaction.commit().map(|()| None)
        }
    }
}

#[async_trait::async_trait]
impl Backend for Sqlite {
    async fn check(&self) -> Result<(), StoreError> {
        self.with(|_| Ok(())).await
    }

    async fn get(&self, bucket: Bucket, key: String) -> Result<Option<Vec<u8>>, StoreError> {
        self.with(move |connection| Ok(get(connection, &bucket, &key)?)).await
    }

    async fn put(&self, bucket: Bucket, key: String, value: Option<Vec<u8>>) -> Result<(), StoreError> {
        self.with(move |connection| {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let old = get(&transaction, &bucket, &key)?;
            replace(transaction, &bucket, &key, old.as_deref(), value.as_deref())
        })
        .await
    }

    async fn increment(&self, bucket: Bucket, key: String, delta: i64, is_signed: bool) -> Result<i64, StoreError> {
        self.with(move |connection| {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let old = get(&transaction, &bucket, &key)?;
            let count = old.as_deref().map_or(Some(0), |text| str::from_utf8(text).ok()?.parse::<i64>().ok());
            let count = count
                .filter(|count| is_signed || *count >= 0)
                .and_then(|count| count.checked_add(delta))
                .ok_or(StoreError::NoCounter)?;
            replace(transaction, &bucket, &key, old.as_deref(), Some(count.to_string().as_bytes()))?;
            Ok(count)
        })
        .await
    }

    async fn swap(
        &self,
        bucket: Bucket,
        key: String,
        seen: Option<Vec<u8>>,
        value: Vec<u8>,
    ) -> Result<bool, StoreError> {
        self.with(move |connection| {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            if get(&transaction, &bucket, &key)? != seen {
                return Ok(false);
            }
            replace(transaction, &bucket, &key, seen.as_deref(), Some(&value)).map(|()| true)
        })
        .await
    }

    async fn keys(&self, bucket: Bucket, skip: u32) -> Result<Vec<String>, StoreError> {
        self.with(move |connection| {
            let mut query = connection.prepare_cached(
                "SELECT key FROM entries WHERE space = ? AND bucket = ? ORDER BY key LIMIT ? OFFSET ?",
            )?;
            let keys = query.query_map((&bucket.space, &bucket.name, KEYS_PER_PAGE as i64, skip), |row| row.get(0))?;
            Ok(keys.collect::<Result<_, _>>()?)
        })
        .await
    }

    async fn on_ledger(&self, key: String, operation: LedgerOperation) -> Result<Option<Vec<u8>>, StoreError> {
        self.with(move |connection| Ok(on_ledger(connection, &key, operation)?)).await
    }
}
