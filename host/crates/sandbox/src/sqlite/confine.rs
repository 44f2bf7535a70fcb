//! Opens a database so that its commits are durable and no statement can reach another file.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit;
use rusqlite::{Connection, ErrorCode, OpenFlags};
use tailrace_model::Limits;

use super::{Failure, Location};

const BUSY_TIMEOUT: Duration = Duration::from_secs(30);
/// How many of SQLite's instructions run between looks at whether the call has ended.
const STEPS: i32 = 10_000;
/// Pragmas that only report, whatever their argument.
const REPORTS: [&str; 10] = [
    "foreign_key_check",
    "foreign_key_list",
    "index_info",
    "index_list",
    "index_xinfo",
    "integrity_check",
    "quick_check",
    "table_info",
    "table_list",
    "table_xinfo",
];
/// Pragmas that may be read and not set.
const SETTINGS: [&str; 9] = [
    "data_version",
    "encoding",
    "freelist_count",
    "journal_mode",
    "page_count",
    "page_size",
    "schema_version",
    "synchronous",
    "user_version",
];
/// Functions that load code or take pointers.
const UNSAFE_FUNCTIONS: [&str; 2] = ["load_extension", "fts3_tokenizer"];

pub fn open(location: &Location, limits: &Limits, abandoned: Arc<AtomicBool>) -> Result<Connection, Failure> {
    // The path has had its links resolved, so a link that is met now leads somewhere that was not checked.
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE
        | OpenFlags::SQLITE_OPEN_CREATE
        | OpenFlags::SQLITE_OPEN_NO_MUTEX
        | OpenFlags::SQLITE_OPEN_NOFOLLOW;
    let mut connection = Connection::open_with_flags(location.prepare()?, flags)?;
    let patience = BUSY_TIMEOUT.min(limits.wall_time);
    connection.busy_timeout(patience)?;
    use_wal(&connection, patience)?;
    // The host moves its cursor once a commit returns, so a commit must outlast a power cut.
    connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA cache_size = -16384")?;

    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
    connection.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
    connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, i32::try_from(limits.memory).unwrap_or(i32::MAX))?;
    connection.progress_handler(STEPS, Some(move || abandoned.load(SeqCst)))?;
    connection.authorizer(Some(authorize))?;
    Ok(connection)
}

/// When two connections turn on WAL at once, one fails without waiting, so the waiting is done here.
fn use_wal(connection: &Connection, patience: Duration) -> rusqlite::Result<()> {
    let began = Instant::now();
    loop {
        match connection.query_row("PRAGMA journal_mode = WAL", [], |_| Ok(())) {
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && began.elapsed() < patience => {
                std::thread::sleep(Duration::from_millis(10));
            }
            outcome => return outcome,
        }
    }
}

fn authorize(context: AuthContext<'_>) -> Authorization {
    let among = |names: &[&str], name: &str| names.iter().any(|listed| listed.eq_ignore_ascii_case(name));
    let allowed = match context.action {
        // VACUUM and VACUUM INTO attach their target, and are stopped here too.
        AuthAction::Attach { .. } | AuthAction::Detach { .. } => false,
        AuthAction::CreateVtable { .. } | AuthAction::Unknown { .. } => false,
        AuthAction::Function { function_name } => !among(&UNSAFE_FUNCTIONS, function_name),
        AuthAction::Pragma { pragma_name, pragma_value } => {
            among(&REPORTS, pragma_name) || (pragma_value.is_none() && among(&SETTINGS, pragma_name))
        }
        _ => true,
    };
    if allowed { Authorization::Allow } else { Authorization::Deny }
}
