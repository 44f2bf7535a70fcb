//! SQLite's errors, classified and given remedies.

use rusqlite::ErrorCode;
use tailrace_model::{Error, ErrorKind};

use super::Location;

pub enum Failure {
    Sqlite(rusqlite::Error),
    Host(Error),
}

impl From<rusqlite::Error> for Failure {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(error)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Host(error)
    }
}

impl Failure {
    pub fn explain(self, database: &Location) -> Error {
        let (code, said) = match self {
            Self::Host(error) => return error,
            Self::Sqlite(rusqlite::Error::SqlInputError { error, msg, .. }) => (Some(error.code), msg),
            Self::Sqlite(rusqlite::Error::MultipleStatement) => (None, "give one statement at a time".into()),
            Self::Sqlite(error) => (error.sqlite_error_code(), error.to_string()),
        };
        // A refused function is reported as a plain error.
        let code =
            if said.starts_with("not authorized") { Some(ErrorCode::AuthorizationForStatementDenied) } else { code };
        let (kind, what, remedy) = match code {
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
                (ErrorKind::Retry, "is busy", "If this goes on, close the program that holds a transaction open on it.")
            }
            Some(ErrorCode::DiskFull) => (
                ErrorKind::System,
                "can't grow, as the disk is full",
                "Free space on its disk and in the temporary folder.",
            ),
            Some(ErrorCode::SystemIoFailure | ErrorCode::OutOfMemory) => {
                (ErrorKind::System, "can't be read or written", "Check this machine's disk, free space and memory.")
            }
            Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly | ErrorCode::PermissionDenied) => (
                ErrorKind::Config,
                "can't be opened for writing",
                "Check the path, and that this user may write to the file and its folder.",
            ),
            Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => {
                (ErrorKind::Config, "is damaged, or is some other kind of file", "Check the path, or restore the file.")
            }
            Some(ErrorCode::AuthorizationForStatementDenied) => (
                ErrorKind::Permission,
                "is closed to this statement",
                "A connector can't use ATTACH, VACUUM, extensions or virtual tables, or change a pragma.",
            ),
            Some(ErrorCode::ConstraintViolation | ErrorCode::TypeMismatch | ErrorCode::TooBig) => {
                (ErrorKind::Data, "refused a value", "")
            }
            _ => (ErrorKind::Config, "can't run the statement", ""),
        };
        Error::new(kind, format!("{database} {what}: {said}")).remedy(remedy)
    }
}

#[cfg(test)]
mod tests {
    use rusqlite::ffi;

    use super::*;

    #[test]
    fn a_full_disk_is_this_machines_fault() {
        let folder = tempfile::tempdir().unwrap();
        let full = rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_FULL), None);
        let error = Failure::from(full).explain(&Location::new(folder.path(), "a.db", &[]).unwrap());
        assert!(error.kind == ErrorKind::System && error.message.contains("a.db can't grow, as the disk is full"));
    }
}
