//! Write a Tailrace connector in Rust: a config struct, the [`Connector`] trait and one call of [`export!`].
//!
//! A connector is a WebAssembly component that knows one warehouse's API. The host reads and encodes the rows, keeps
//! the cursors and holds the secrets. Build with `--target wasm32-wasip2`.

#![warn(missing_docs)]

mod connector;
mod error;
mod export;
pub mod http;
pub mod log;
mod retry;
mod rows;
mod secret;
pub mod sql;
pub mod sqlite;

#[doc(hidden)]
#[allow(missing_docs, unsafe_code, clippy::undocumented_unsafe_blocks)] // Generated from the WIT.
pub mod __bindings {
    wit_bindgen::generate!({
        path: "../wit",
        world: "connector",
        pub_export_macro: true,
        export_macro_name: "__export_bindings",
    });
}

pub use __bindings::exports::tailrace::connector::delivery::{Change, Receipt, Slot, Span, TableState};
pub use __bindings::exports::tailrace::connector::setup::{
    Capabilities, Credential, Encoding, JwtBearer, NamedSecret, Scheme,
};
pub use __bindings::tailrace::connector::types::{
    Column, ColumnType, Error, ErrorKind, ResultSet, Table, Value, WriteMode,
};
pub use connector::{Connector, Payload};
pub use error::Result;
#[doc(hidden)]
pub use export::Exported as __Exported;
pub use retry::{Backoff, retry};
pub use rows::{Chunk, Rows};
pub use secret::{Secret, ServiceAccount};

/// Sixteen random hex digits, for a name that nothing else has.
pub fn unique_id() -> String {
    use std::hash::{BuildHasher, RandomState};
    format!("{:016x}", RandomState::new().hash_one(()))
}
