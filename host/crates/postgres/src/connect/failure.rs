//! What the server's and the driver's errors mean for the operator.

use std::error::Error as _;
use std::io;

use tailrace_model::{Error, ErrorKind, printable};
use tokio_postgres::error::DbError;

const TLS_REMEDY: &str = "Name the server's certificate authority in `ca_file`, and use the host name that its \
    certificate has. On a network that you trust, `sslmode=require` in `url` skips the check, and `sslmode=disable` \
    turns TLS off.";
const LOGIN_REMEDY: &str = "Check the user name and password in `url`.";

pub fn failure(error: tokio_postgres::Error) -> Error {
    if let Some(refusal) = error.as_db_error() {
        return refused(refusal);
    }
    let message = match error.source() {
        Some(cause) => format!("PostgreSQL: {error}: {cause}"),
        None => format!("PostgreSQL: {error}"),
    };
    let io = error.source().and_then(|cause| cause.downcast_ref::<io::Error>()).map(io::Error::kind);
    // The driver keeps the kind of an error private, but for its wording.
    let (kind, remedy) = match error.to_string().as_str() {
        "error performing TLS handshake" if matches!(io, None | Some(io::ErrorKind::InvalidData)) => {
            (ErrorKind::Config, TLS_REMEDY)
        }
        "authentication error" => (ErrorKind::Credentials, LOGIN_REMEDY),
        "invalid configuration" if message.contains("password") => (ErrorKind::Credentials, LOGIN_REMEDY),
        "invalid configuration" => (ErrorKind::Config, "Check `url`."),
        "error connecting to server" => {
            (ErrorKind::Retry, "Check the host and port in `url`, and that the server is up and admits this machine.")
        }
        _ => (ErrorKind::Retry, ""),
    };
    Error::new(kind, printable(&message)).remedy(remedy)
}

fn refused(error: &DbError) -> Error {
    let code = error.code().code();
    let (kind, remedy) = match (code, code.get(..2).unwrap_or_default()) {
        ("28P01", _) => (ErrorKind::Credentials, LOGIN_REMEDY),
        (_, "28") => (ErrorKind::Credentials, "Check that the role may log in, and that pg_hba.conf admits it."),
        ("42501", _) => (
            ErrorKind::Permission,
            "Grant the role CONNECT on the database, USAGE on the schema and SELECT on the table.",
        ),
        ("3D000", _) => (ErrorKind::Config, "Check the database's name in `url`."),
        ("25006", _) => (ErrorKind::Config, "Tailrace's sessions are read-only: give a query that writes nothing."),
        ("40001", _) => (ErrorKind::Retry, "On a replica, turn on `hot_standby_feedback`, so that long reads can end."),
        (_, "42" | "0A" | "3F" | "54") => {
            (ErrorKind::Config, error.hint().unwrap_or("Check the pipeline's `table` or `query`."))
        }
        (_, "21" | "22" | "2F" | "38" | "39" | "P0") => {
            (ErrorKind::Data, "Correct the row, or the view or query that fails on it.")
        }
        _ => (ErrorKind::Retry, ""),
    };
    Error::new(kind, format!("PostgreSQL: {} ({code})", printable(error.message()))).remedy(printable(remedy))
}
