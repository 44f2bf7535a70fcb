//! Tailrace's native sources, shaping and encoding.

use jiff::Timestamp;
use serde::Serialize;
use tailrace_model::{Advance, Cursor, Encoding, Error, Files, Reject, Result, Scope, Shape, Tally, WriteMode};

fn absent<T>() -> Result<T> {
    Err(Error::bug("this build has no file source"))
}

/// What a source of files holds past a cursor.
pub struct Survey(Advance);

/// Finds what there is to read.
pub fn survey(_files: &Files, _cursor: &Cursor, _scope: Scope, _now: Timestamp) -> Result<Survey> {
    absent()
}

impl Survey {
    pub fn is_empty(&self) -> bool {
        true
    }
    pub fn stored_bytes(&self) -> u64 {
        0
    }
    pub fn upkeep(&self) -> &Advance {
        &self.0
    }
    pub fn held(&self) -> &[Error] {
        &[]
    }
    pub fn notices(&self) -> &[String] {
        &[]
    }
    pub fn matched_files(&self) -> usize {
        0
    }
}

#[derive(Clone, Copy, Debug)]
pub struct ReadOptions {
    pub mode: WriteMode,
    pub encoding: Encoding,
    pub now: Timestamp,
    pub window_bytes: Option<u64>,
    pub max_partitions: Option<u32>,
}

pub struct Reader(());

impl Reader {
    pub fn new(_survey: Survey, _shape: &Shape, _options: ReadOptions) -> Result<Reader> {
        absent()
    }
    pub fn window(&mut self, _sink: &mut dyn FnMut(Output) -> Result<()>) -> Result<WindowEnd> {
        absent()
    }
}

#[derive(Debug)]
pub enum Output {
    Chunk(bytes::Bytes),
    Rejects(Vec<Reject>),
    Progress { stored_bytes: u64, tally: Tally },
}

#[derive(Debug)]
pub struct WindowEnd {
    pub last: bytes::Bytes,
    pub advance: Advance,
    pub tally: Tally,
    pub held: Vec<Error>,
    pub notices: Vec<String>,
    pub more: bool,
}

pub fn preview(_files: &Files, _shape: &Shape, _rows: usize, _now: Timestamp) -> Result<Preview> {
    absent()
}

#[derive(Debug, Serialize)]
pub struct Preview {
    pub files: Vec<String>,
    pub fields: Vec<FieldMapping>,
    pub columns: Vec<String>,
    pub rows: Vec<Vec<serde_json::Value>>,
    pub rejects: Vec<Reject>,
    pub filtered: u64,
    pub notices: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct FieldMapping {
    pub field: String,
    pub target: Option<String>,
    pub example: Option<String>,
}

pub fn parse_time(_text: &str, _timezone: Option<&str>) -> Result<Timestamp> {
    absent()
}
