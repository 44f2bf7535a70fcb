//! The Avro object container format, with zstd blocks.

use std::io;

use arrow_array::Array;
use serde_json::json;
use tailrace_model::{Column, ColumnType};
use zstd::bulk::Compressor;

use crate::shape::{Batch, Values};

const ZSTD_LEVEL: i32 = 1;
/// A block is closed at this size, so that with the largest row it is still under 16 MB.
const BLOCK_BYTES: usize = 2 << 20;

/// The start of a container.
pub fn header(columns: &[Column], sync: &[u8; 16]) -> Vec<u8> {
    let field = |column: &Column| {
        let kind = match column.kind {
            ColumnType::Int64 => json!("long"),
            ColumnType::Text => json!("string"),
            ColumnType::Datetime => json!({"type": "long", "logicalType": "local-timestamp-micros"}),
            ColumnType::Json => json!({"type": "string", "sqlType": "JSON"}),
        };
        json!({"name": column.name, "type": ["null", kind], "default": null})
    };
    let schema = json!({"type": "record", "name": "Row", "fields": columns.iter().map(field).collect::<Vec<_>>()});
    let mut out = b"Obj\x01".to_vec();
    long(2, &mut out);
    for text in ["avro.schema", &schema.to_string(), "avro.codec", "zstandard"] {
        bytes(text.as_bytes(), &mut out);
    }
    long(0, &mut out);
    out.extend_from_slice(sync);
    out
}

/// Encodes data blocks.
#[derive(Default)]
pub struct Blocks {
    compressor: Option<Compressor<'static>>,
    plain: Vec<u8>,
    packed: Vec<u8>,
}

impl Blocks {
    /// The blocks that hold a batch.
    pub fn encode(&mut self, batch: &Batch, sync: &[u8; 16]) -> io::Result<Vec<u8>> {
        let compressor = match &mut self.compressor {
            Some(compressor) => compressor,
            none => none.insert(Compressor::new(ZSTD_LEVEL)?),
        };
        let mut out = Vec::new();
        let mut next = 0;
        while next < batch.rows {
            let first = next;
            self.plain.clear();
            while next < batch.rows && self.plain.len() < BLOCK_BYTES {
                row(batch, next, &mut self.plain);
                next += 1;
            }
            self.packed.clear();
            self.packed.reserve(zstd::compress_bound(self.plain.len()));
            compressor.compress_to_buffer(&self.plain, &mut self.packed)?;
            out.reserve(self.packed.len() + 40);
            long((next - first) as i64, &mut out);
            bytes(&self.packed, &mut out);
            out.extend_from_slice(sync);
        }
        Ok(out)
    }
}

#[inline]
fn row(batch: &Batch, at: usize, out: &mut Vec<u8>) {
    // The branches of the union `["null", type]`, as zigzag numbers.
    const NULL: u8 = 0;
    const PRESENT: u8 = 2;
    for column in &batch.columns {
        match column {
            Values::Numbers(numbers) if numbers.is_valid(at) => {
                out.push(PRESENT);
                long(numbers.value(at), out);
            }
            Values::Texts(texts) if texts.is_valid(at) => {
                out.push(PRESENT);
                bytes(texts.value(at), out);
            }
            _ => out.push(NULL),
        }
    }
}

#[inline]
fn long(number: i64, out: &mut Vec<u8>) {
    let mut zigzag = ((number << 1) ^ (number >> 63)) as u64;
    while zigzag >= 0x80 {
        out.push(zigzag as u8 | 0x80);
        zigzag >>= 7;
    }
    out.push(zigzag as u8);
}

#[inline]
fn bytes(bytes: &[u8], out: &mut Vec<u8>) {
    long(bytes.len() as i64, out);
    out.extend_from_slice(bytes);
}
