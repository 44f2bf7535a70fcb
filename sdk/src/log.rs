//! Lines for the run's log.

use crate::__bindings::tailrace::connector::log::{Level, write};

/// Detail for someone who is debugging.
pub fn debug(message: impl AsRef<str>) {
    write(Level::Debug, message.as_ref());
}

/// Normal progress.
pub fn info(message: impl AsRef<str>) {
    write(Level::Info, message.as_ref());
}

/// Something that the operator should know.
pub fn warn(message: impl AsRef<str>) {
    write(Level::Warn, message.as_ref());
}
