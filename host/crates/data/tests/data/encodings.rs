//! The Avro container, read back by a decoder written from the specification, against the Arrow stream.

use serde_json::{Map, Value, json};
use tailrace_data::Reader;
use tailrace_model::{Encoding, Scope};

use crate::project::{Project, event_with, time_text, window};

struct Avro<'a>(&'a [u8]);

impl<'a> Avro<'a> {
    fn take(&mut self, length: usize) -> &'a [u8] {
        self.0.split_off(..length).unwrap()
    }

    fn long(&mut self) -> i64 {
        let length = self.0.iter().position(|byte| byte & 0x80 == 0).unwrap() + 1;
        let zigzag = self.take(length).iter().rev().fold(0, |all: u64, byte| all << 7 | u64::from(byte & 0x7f));
        (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64)
    }

    fn bytes(&mut self) -> &'a [u8] {
        let length = self.long();
        self.take(length as usize)
    }

    fn value(&mut self, union: &Value) -> Value {
        let branch = &union[self.long() as usize];
        match branch.as_str().or(branch["logicalType"].as_str()).or(branch["type"].as_str()).unwrap() {
            "null" => Value::Null,
            "long" => self.long().into(),
            "local-timestamp-micros" => time_text(self.long()),
            _ => str::from_utf8(self.bytes()).unwrap().into(),
        }
    }
}

/// A container's schema and rows.
fn decode(container: &[u8]) -> (Value, Vec<Map<String, Value>>) {
    let mut file = Avro(container);
    assert_eq!(file.take(4), b"Obj\x01");
    let metadata: std::collections::HashMap<_, _> = (0..file.long()).map(|_| (file.bytes(), file.bytes())).collect();
    assert_eq!((file.long(), metadata[&b"avro.codec"[..]]), (0, &b"zstandard"[..]));
    let schema: Value = serde_json::from_slice(metadata[&b"avro.schema"[..]]).unwrap();
    let (sync, mut rows) = (file.take(16), Vec::new());
    while !file.0.is_empty() {
        let (count, block) = (file.long(), zstd::decode_all(file.bytes()).unwrap());
        let mut block = Avro(&block);
        for _ in 0..count {
            let fields = schema["fields"].as_array().unwrap().iter();
            rows.push(
                fields.map(|field| (field["name"].as_str().unwrap().into(), block.value(&field["type"]))).collect(),
            );
        }
        assert_eq!((block.0.len(), file.take(16)), (0, sync));
    }
    (schema, rows)
}

fn avro_chunks(project: &Project, chunk_bytes: usize) -> Vec<bytes::Bytes> {
    let options = tailrace_data::ReadOptions { encoding: Encoding::AvroStream { chunk_bytes }, ..project.options };
    window(&mut Reader::new(project.survey(Scope::New), &project.shape, options).unwrap(), &mut Vec::new()).0
}

#[test]
fn avro_holds_the_same_rows_in_chunks_of_the_exact_size() {
    let line = |number: i64| {
        event_with(&format!("\"ssid\":{},\"pad\":\"{}\"", number.wrapping_mul(i64::MAX / 7), "é".repeat(400)))
    };
    let mut project = Project::with("a.ndjson", (0..3000).map(line).collect::<String>());
    let chunks = avro_chunks(&project, 1000);
    let (last, full) = chunks.split_last().unwrap();
    assert!(full.len() > 1 && full.iter().all(|chunk| chunk.len() == 1000) && (1..=1000).contains(&last.len()));
    let (schema, rows) = decode(&chunks.concat());
    assert_eq!(schema["fields"][7]["type"], json!(["null", {"type": "string", "sqlType": "JSON"}]));
    assert_eq!(rows, project.run().rows);
}

#[test]
fn a_window_with_no_row_still_has_a_last_chunk() {
    let mut project = Project::with("a.ndjson", "broken\n");
    let size = avro_chunks(&project, 1 << 20)[0].len();
    let chunks = avro_chunks(&project, size);
    assert_eq!((chunks.len(), decode(&chunks[0]).1.len()), (1, 0));
    assert_eq!(project.run().windows.len(), 1);
}
