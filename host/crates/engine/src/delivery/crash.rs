//! The named points of the protocol. In a debug build, `TAILRACE_CRASH_AT=name` ends the process at one, for tests.

#[derive(Clone, Copy, Debug)]
pub enum Point {
    /// The window is stored, and nothing is sent.
    Planned,
    /// Some rows are with the connector, and the read is not sealed.
    Sending,
    /// The read is sealed, and its last chunk not released.
    Sealed,
    /// The rows are staged, and not committed.
    Staged,
    /// The destination has committed, and the store doesn't know.
    Committed,
    /// The cursor has moved, and the stage is not discarded.
    Settled,
}

impl Point {
    pub fn pass(self) {
        let chosen = || std::env::var("TAILRACE_CRASH_AT");
        if cfg!(debug_assertions) && chosen().is_ok_and(|name| name.eq_ignore_ascii_case(&format!("{self:?}"))) {
            std::process::exit(99);
        }
    }
}
