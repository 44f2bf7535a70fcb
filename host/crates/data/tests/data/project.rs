//! A folder of files with a cursor, and a stand-in for the engine that delivers from it.

use std::io::Write;
use std::path::PathBuf;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int64Type, TimestampMicrosecondType};
use arrow_array::{Array, RecordBatch};
use arrow_schema::DataType;
use bytes::Bytes;
use jiff::{SignedDuration, Timestamp};
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Map, Value};
use tailrace_data::{Input, Output, ReadOptions, Reader, Survey, WindowEnd};
use tailrace_model::{Cursor, Encoding, Error, Files, Reject, Scope, Shape, Tally, WriteMode};

/// The time of every read, so that the rows in these tests never grow too old.
pub const READ_AT: &str = "2026-05-01T00:00:00Z";

pub struct Project {
    folder: tempfile::TempDir,
    pub files: Files,
    pub shape: Shape,
    pub options: ReadOptions,
    pub cursor: Cursor,
    /// How long after now a run takes place, and so how long the files have been quiet.
    pub quiet: SignedDuration,
}

/// Everything that one run handed over.
#[derive(Debug, Default)]
pub struct Run {
    /// With times as text, and JSON as the exact text that was sent.
    pub rows: Vec<Map<String, Value>>,
    pub rejects: Vec<Reject>,
    pub held: Vec<Error>,
    pub notices: Vec<String>,
    pub tally: Tally,
    pub windows: Vec<Tally>,
}

impl Project {
    /// Events from the whole folder.
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let files = Files { pattern: ".".into(), base: folder.path().into(), ..Files::default() };
        let options = ReadOptions {
            mode: WriteMode::Append,
            encoding: Encoding::ArrowIpc,
            now: READ_AT.parse().unwrap(),
            window_bytes: None,
            max_partitions: None,
        };
        let quiet = SignedDuration::from_hours(1);
        Self { folder, files, shape: Shape::events(), options, cursor: Cursor::default(), quiet }
    }

    pub fn with(name: &str, content: impl AsRef<[u8]>) -> Self {
        let project = Self::new();
        project.write(name, content);
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn append(&self, name: &str, content: impl AsRef<[u8]>) {
        let mut file = std::fs::File::options().create(true).append(true).open(self.path(name)).unwrap();
        file.write_all(content.as_ref()).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub fn rename(&self, from: &str, to: &str) {
        std::fs::rename(self.path(from), self.path(to)).unwrap();
    }

    pub fn remove(&self, name: &str) {
        std::fs::remove_file(self.path(name)).unwrap();
    }

    /// As `gzip NAME` does.
    pub fn compress(&self, name: &str) {
        self.write(&format!("{name}.gz"), gzip(self.read(name)));
        self.remove(name);
    }

    pub fn input(&self) -> Input {
        Input::Files(self.files.clone(), None)
    }

    pub fn survey(&self, scope: Scope) -> Survey {
        self.input().survey(&self.cursor, scope, Timestamp::now() + self.quiet).unwrap()
    }

    pub fn run(&mut self) -> Run {
        self.deliver(Scope::New, usize::MAX)
    }

    /// Delivers up to `windows` windows, as a run that then crashes would.
    pub fn deliver(&mut self, scope: Scope, windows: usize) -> Run {
        let survey = self.survey(scope);
        let mut run = Run { held: survey.held().into(), notices: survey.notices().into(), ..Run::default() };
        self.cursor.apply(survey.upkeep());
        let mut more = !survey.is_empty();
        let mut reader = Reader::new(survey, &self.shape, self.options).unwrap();
        while more && run.windows.len() < windows {
            let (chunks, end) = window(&mut reader, &mut run.rejects);
            let before = run.rows.len();
            for chunk in &chunks {
                let batches = arrow_ipc::reader::StreamReader::try_new(&chunk[..], None).unwrap();
                batches.for_each(|batch| run.rows.extend(rows(&batch.unwrap())));
            }
            assert_eq!(end.tally.rows as usize, run.rows.len() - before);
            self.cursor.apply(&end.advance);
            run.tally.add(&end.tally);
            run.windows.push(end.tally);
            run.held.extend(end.held);
            run.notices.extend(end.notices);
            more = end.more;
        }
        assert_eq!(run.tally.rejected as usize, run.rejects.len());
        run
    }
}

/// One window's chunks, the last included.
pub fn window(reader: &mut Reader, rejects: &mut Vec<Reject>) -> (Vec<Bytes>, WindowEnd) {
    let mut chunks = Vec::new();
    let mut sink = |output| {
        match output {
            Output::Chunk(chunk) => chunks.push(chunk),
            Output::Rejects(more) => rejects.extend(more),
            Output::Progress { .. } | Output::Covers { .. } => {}
        }
        Ok(())
    };
    let end = reader.window(&mut sink).unwrap();
    chunks.push(end.last.clone());
    assert_eq!(end.tally.bytes_sent as usize, chunks.iter().map(Bytes::len).sum::<usize>());
    (chunks, end)
}

fn rows(batch: &RecordBatch) -> impl Iterator<Item = Map<String, Value>> {
    let value = |array: &dyn Array, row| match array.data_type() {
        _ if array.is_null(row) => Value::Null,
        DataType::Int64 => array.as_primitive::<Int64Type>().value(row).into(),
        DataType::Utf8 => array.as_string::<i32>().value(row).into(),
        _ => time_text(array.as_primitive::<TimestampMicrosecondType>().value(row)),
    };
    (0..batch.num_rows()).map(move |row| {
        let columns = batch.schema_ref().fields().iter().zip(batch.columns());
        columns.map(|(field, array)| (field.name().clone(), value(array, row))).collect()
    })
}

pub fn time_text(micros: i64) -> Value {
    (jiff::civil::date(1970, 1, 1).at(0, 0, 0, 0) + SignedDuration::from_micros(micros)).to_string().into()
}

impl Run {
    /// One column of every row as text, with `NULL` for none.
    pub fn column(&self, name: &str) -> Vec<String> {
        let text = |value: &Value| match value {
            Value::Null => "NULL".into(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        self.rows.iter().map(|row| text(&row[name])).collect()
    }

    /// The numbers of the rows that [`events`] made, from a run that met no trouble.
    #[track_caller]
    pub fn numbers(&self) -> Vec<u32> {
        assert!(self.rejects.is_empty() && self.held.is_empty(), "{:?} {:?}", self.rejects, self.held);
        self.sent()
    }

    /// The numbers of the rows that [`events`] made.
    pub fn sent(&self) -> Vec<u32> {
        self.column("event").iter().map(|event| event[1..].parse().unwrap()).collect()
    }

    pub fn reject_lines(&self) -> Vec<u64> {
        self.rejects.iter().map(|reject| reject.line).collect()
    }

    /// The reason of the only reject.
    #[track_caller]
    pub fn reason(&self) -> &str {
        assert_eq!(self.rejects.len(), 1, "{self:?}");
        &self.rejects[0].reason
    }

    /// The message and remedy of the only held file.
    #[track_caller]
    pub fn fault(&self) -> String {
        assert_eq!(self.held.len(), 1, "{self:?}");
        format!("{} {}", self.held[0].message, self.held[0].remedy)
    }

    pub fn has_notice(&self, words: &str) -> bool {
        self.notices.iter().any(|notice| notice.contains(words))
    }
}

/// NDJSON events named `e1`, `e2` and so on.
pub fn events(numbers: impl IntoIterator<Item = u32>) -> String {
    numbers
        .into_iter()
        .map(|number| format!("{{\"time\":\"2026-04-01T10:00:00Z\",\"event\":\"e{number}\"}}\n"))
        .collect()
}

/// The same as CSV rows, which belong under [`HEADER`].
pub fn csv_rows(numbers: impl IntoIterator<Item = u32>) -> String {
    numbers.into_iter().map(|number| format!("2026-04-01T10:00:00Z,e{number}\n")).collect()
}

pub const HEADER: &str = "time,event\n";

/// An NDJSON event with these further members.
pub fn event_with(members: &str) -> String {
    format!("{{\"time\":\"2026-04-01T10:00:00Z\",\"event\":\"e1\",{members}}}\n")
}

/// The first run over one file.
pub fn run_on(name: &str, content: impl AsRef<[u8]>) -> Run {
    Project::with(name, content).run()
}

pub fn gzip(content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(content.as_ref()).unwrap();
    encoder.finish().unwrap()
}

pub const NONE: [u32; 0] = [];

/// Settings for a property test that runs the same cases every time. `PROPTEST_CASES` asks for more.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
