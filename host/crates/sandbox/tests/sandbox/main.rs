//! The sandbox, tested with a real guest against listeners on loopback.

mod calls;
mod credentials;
mod egress;
mod keys;
mod limits;
mod loading;
mod network;
mod puppet;
mod redaction;
mod server;
mod sqlite;
