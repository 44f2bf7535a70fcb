//! Parquet files and their types.

use std::sync::Arc;

use arrow_array::builder::{Int64Builder, MapBuilder, StringBuilder};
use arrow_array::types::Int32Type;
use arrow_array::{
    ArrayRef, BinaryArray, BooleanArray, Date32Array, Decimal128Array, DictionaryArray, Float32Array, Float64Array,
    Int64Array, LargeStringArray, ListArray, RecordBatch, StringArray, StructArray, TimestampNanosecondArray,
    TimestampSecondArray, UInt64Array,
};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use tailrace_model::Scope;

use crate::project::{NONE, Project, gzip, run_on};

fn file(columns: Vec<(&str, ArrayRef)>) -> Vec<u8> {
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties)).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

/// Events a day apart.
fn events(rows: i64) -> Vec<u8> {
    let times = Int64Array::from_iter_values((0..rows).map(|day| 1_775_001_600 + day * 86_400));
    let names = StringArray::from_iter_values((0..rows).map(|number| format!("e{number}")));
    file(vec![("time", Arc::new(times)), ("event", Arc::new(names))])
}

#[test]
fn typed_values_keep_their_meaning() {
    let at = || Arc::new(TimestampNanosecondArray::from(vec![1_775_001_600_123_999_999]).with_timezone("+02:00"));
    let mut map = MapBuilder::new(None, StringBuilder::new(), Int64Builder::new());
    map.keys().append_value("k");
    map.values().append_value(1);
    map.append(true).unwrap();
    let list = ListArray::from_iter_primitive::<Int32Type, _, _>([Some([Some(1), None])]);
    let decimal = Decimal128Array::from(vec![12_345_678_901_234_567_890_123]).with_precision_and_scale(30, 4).unwrap();
    let content = file(vec![
        ("time", at()),
        ("event", Arc::new(DictionaryArray::<Int32Type>::from_iter(["e1"]))),
        ("ssid", Arc::new(UInt64Array::from(vec![7_200_000_000_000_000_001]))),
        ("user_properties", Arc::new(LargeStringArray::from(vec![r#"{"a": {"b": 1}}"#]))),
        ("properties", Arc::new(StructArray::try_from(vec![("at", at() as ArrayRef)]).unwrap())),
        ("list", Arc::new(list)),
        ("map", Arc::new(map.finish())),
        ("decimal", Arc::new(decimal)),
        ("float", Arc::new(Float32Array::from(vec![0.1]))),
        ("nan", Arc::new(Float64Array::from(vec![f64::NAN]))),
        ("none", Arc::new(BooleanArray::from(vec![None]))),
        ("day", Arc::new(Date32Array::from(vec![20_544]))),
        ("digits", Arc::new(StringArray::from(vec!["12"]))),
        ("bytes", Arc::new(BinaryArray::from_vec(vec![b"\xff\x00"]))),
    ]);
    let run = run_on("a.parquet", content);
    let properties = concat!(
        r#"{"at":"2026-04-01 00:00:00.123","list":[1,null],"map":{"k":1},"decimal":"1234567890123456789.0123","#,
        r#""float":0.1,"nan":"NaN","day":"2026-04-01","digits":"12","bytes":"/wA="}"#
    );
    let columns = ["time", "ssid", "user_properties", "properties"].map(|name| run.column(name).concat());
    assert_eq!(columns, ["2026-04-01T00:00:00.123", "7200000000000000001", r#"{"a":{"b":1}}"#, properties]);
    assert_eq!(run.tally.changes.wide_numbers, 2);
}

#[test]
fn a_bad_row_is_set_aside_as_json_with_its_number() {
    let times = Arc::new(TimestampSecondArray::from(vec![1_775_001_600; 2]));
    let run = run_on(
        "a.parquet",
        file(vec![("time", times), ("event", Arc::new(StringArray::from(vec![Some("e1"), None])))]),
    );
    assert_eq!((run.sent(), run.reject_lines()), (vec![1], vec![2]));
    assert!(run.rejects[0].text.ends_with(br#","event":null}"#));
}

#[test]
fn windows_resume_inside_a_file_under_any_name() {
    let mut project = Project::with("a.parquet", events(10));
    project.options.max_partitions = Some(4);
    assert_eq!(project.deliver(Scope::New, 1).numbers(), [0, 1, 2, 3]);
    project.write("b.parquet.gz", gzip(project.read("a.parquet")));
    project.options.window_bytes = Some(1);
    assert_eq!(project.deliver(Scope::New, 1).numbers(), [4]);
    project.remove("a.parquet");
    assert_eq!(project.run().numbers(), [5, 6, 7, 8, 9]);
    assert_eq!(project.run().numbers(), NONE);
    project.write("b.parquet.gz", gzip(events(11)));
    assert_eq!(project.run().held.len(), 1);
}

#[test]
fn a_file_with_no_footer_waits_and_is_then_reported() {
    let whole = events(3);
    let mut project = Project::with("a.parquet", &whole[..whole.len() - 9]);
    assert!(project.run().fault().contains("footer"));
    project.quiet = jiff::SignedDuration::from_mins(1);
    assert!(project.run().has_notice("waits"));
    project.write("a.parquet", whole);
    assert_eq!(project.run().numbers(), [0, 1, 2]);
}
