//! The connectors that ship inside Tailrace.

/// Each connector's name and component.
pub const CONNECTORS: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/connectors.rs"));
