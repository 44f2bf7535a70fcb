//! The PostgreSQL source against a real server, which `tests/standins/postgres` starts.

mod backfill;
mod connections;
mod cursor;
mod engine;
mod late;
mod nulls;
mod relations;
mod server;
mod types;
mod users;
mod writers;
