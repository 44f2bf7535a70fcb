//! The data crate through its public API, on real files.

mod csv;
mod cursor;
mod encodings;
mod histories;
mod json;
mod mapping;
mod parquet;
mod project;
mod scanner;
mod times;
mod unfinished;
mod windows;
