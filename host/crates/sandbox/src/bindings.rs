//! The code generated from the WIT package.

wasmtime::component::bindgen!({
    path: "../../../wit",
    world: "connector",
    imports: { default: async | trappable },
    exports: { default: async },
    with: {
        "tailrace:connector/rows.chunk": crate::imports::HeldChunk,
        "tailrace:connector/rows.row-stream": crate::imports::LentRows,
        "tailrace:connector/http.exchange": crate::imports::Exchange,
    },
});

pub use exports::tailrace::connector::{delivery, setup};
pub use tailrace::connector::{http, log, rows, sleep, sqlite, types};

/// What the names of the package's interfaces start with.
pub const PACKAGE: &str = "tailrace:connector/";
/// The versions that this host runs share this major and minor number.
pub const VERSION: &str = "0.1";
