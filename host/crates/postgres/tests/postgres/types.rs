//! Every type arrives undamaged.

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Date32Type, Float32Type, Float64Type, Int16Type, Int32Type, Int64Type, TimestampMicrosecondType,
};
use arrow_array::{Array, RecordBatch};
use arrow_schema::DataType;
use tailrace_model::Rows;

use crate::engine::batches;
use crate::server::{Db, open, relation};

fn read(db: &Db, query: &str) -> Vec<RecordBatch> {
    let (source, mut relation) = (open(&db.url), relation("", &[]));
    relation.rows = Rows::Query(query.into());
    relation.fields = source.columns(&relation.rows).unwrap();
    batches(source.sample(&relation, usize::MAX).unwrap())
}

#[test]
fn numbers_and_booleans_keep_their_type() {
    let db = Db::new();
    db.run("CREATE DOMAIN id AS int8");
    let query = "VALUES (-7::int2, 2147483647, 9007199254740993::id, 0.1::float4, 'NaN'::float8, true),
        (NULL, NULL, NULL::id, NULL, NULL, NULL)";
    let batch = &read(&db, query)[0];
    assert_eq!(batch.column(0).as_primitive::<Int16Type>().value(0), -7);
    assert_eq!(batch.column(1).as_primitive::<Int32Type>().value(0), i32::MAX);
    assert_eq!(batch.column(2).as_primitive::<Int64Type>().value(0), 9_007_199_254_740_993);
    assert_eq!(batch.column(3).as_primitive::<Float32Type>().value(0), 0.1);
    assert!(batch.column(4).as_primitive::<Float64Type>().value(0).is_nan());
    assert!(batch.column(5).as_boolean().value(0));
    assert!(batch.columns().iter().all(|column| column.is_null(1)));
}

#[test]
fn times_keep_their_microseconds_and_infinities_stay_out_of_any_calendar() {
    let db = Db::new();
    let query = "SELECT at::timestamptz AS zoned, at::timestamp AS wall, at::date AS day
        FROM unnest(ARRAY['1969-12-31 23:59:59.999999+01', 'infinity', '-infinity']) AS at";
    let batch = &read(&db, query)[0];
    let [zoned, wall] = ["zoned", "wall"].map(|name| batch[name].as_primitive::<TimestampMicrosecondType>());
    let days = batch["day"].as_primitive::<Date32Type>();
    assert!(zoned.timezone().is_some() && wall.timezone().is_none());
    assert_eq!((zoned.value(0), wall.value(0), days.value(0)), (-3_600_000_001, -1, -1));
    for (row, sign) in [(1, 1), (2, -1)] {
        assert!(zoned.value(row) / 1000 * sign > 1 << 52 && i64::from(days.value(row)) * sign > 1 << 30);
    }
}

#[test]
fn the_rest_is_text_or_json_whatever_the_databases_defaults() {
    let db = Db::new();
    db.run("CREATE TYPE mood AS ENUM ('ok'); CREATE TYPE pair AS (a int, b text); CREATE DOMAIN ids AS int[]");
    for setting in ["TimeZone = 'Asia/Tokyo'", "DateStyle = German", "extra_float_digits = -9", "bytea_output = escape"]
    {
        db.run(&format!("ALTER DATABASE {} SET {setting}", db.name));
    }
    let long = format!("-{}.{}10", "9".repeat(80), "0".repeat(40));
    let long_sql = format!("{long}::numeric");
    let json = [
        (long_sql.as_str(), long.as_str()),
        ("1.5::numeric(10, 2)", "1.50"),
        ("'NaN'::numeric(10, 2)", "NaN"),
        (r#"'{"a": 1, "a": "\u0000"}'::json"#, r#"{"a": 1, "a": "\u0000"}"#),
        (r#"'{"n":18446744073709551617}'::jsonb"#, r#"{"n": 18446744073709551617}"#),
        ("ARRAY[[1, NULL], [3, 4]]", "[[1,null],[3,4]]"),
        ("ARRAY[0.1::float8 + 0.2, 'NaN']", r#"[0.30000000000000004,"NaN"]"#),
        ("ARRAY['2026-04-01 09:00Z'::timestamptz]", r#"["2026-04-01T09:00:00+00:00"]"#),
        ("ARRAY['ok'::mood]", r#"["ok"]"#),
        ("'{1}'::ids", "[1]"),
        ("(1, 'x')::pair", r#"{"a":1,"b":"x"}"#),
        ("ROW(1, 2)", r#"{"f1":1,"f2":2}"#),
    ];
    let text = [
        ("E'é\\t😀\\\\'::text", "é\t😀\\"),
        ("''::varchar(3)", ""),
        ("'a'::char(3)", "a  "),
        ("'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'::uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
        ("'ok'::mood", "ok"),
        ("'\\x00ff'::bytea", "\\x00ff"),
        ("'1 day 2 hours'::interval", "P1DT2H"),
        ("'24:00'::time", "24:00:00"),
        ("'10.0.0.0/8'::cidr", "10.0.0.0/8"),
        ("daterange('2026-04-01', NULL)", "[2026-04-01,)"),
    ];
    for (cases, extension) in [(&json[..], Some("arrow.json")), (&text[..], None)] {
        let list: Vec<_> = cases.iter().enumerate().map(|(at, (sql, _))| format!("{sql} AS c{at}")).collect();
        let batch = &read(&db, &format!("SELECT {}", list.join(", ")))[0];
        for ((field, column), (sql, expected)) in batch.schema().fields().iter().zip(batch.columns()).zip(cases) {
            assert_eq!((field.data_type(), field.extension_type_name()), (&DataType::Utf8, extension), "{sql}");
            assert_eq!(column.as_string::<i32>().value(0), *expected);
        }
    }
}

#[test]
fn pieces_are_bounded_by_rows_and_by_bytes() {
    let db = Db::new();
    let sizes = |query| read(&db, query).iter().map(RecordBatch::num_rows).collect::<Vec<_>>();
    assert_eq!(sizes("SELECT generate_series(1, 4001)"), [2000, 2000, 1]);
    assert_eq!(
        sizes("SELECT repeat('x', size) FROM unnest('{400000,400000,400000,3000000,1}'::int[]) size"),
        [2, 1, 1, 1]
    );
    assert!(sizes("SELECT 1 WHERE false").is_empty());
}
