//! The statements that this connector runs.

use tailrace_sdk::sql::{Dialect, double_quoted, list};
use tailrace_sdk::{Change, Column, ColumnType, Result, Span, Table, Value, sqlite};

/// Rows wait here, unseen and holding no lock, until their change is made.
pub const STAGING: &str = "temp._tailrace_staging";

struct Sqlite;

impl Dialect for Sqlite {
    fn name(name: &str) -> String {
        double_quoted(name)
    }

    fn datetime(text: &str) -> String {
        format!("'{text}'")
    }
}

/// Runs a statement that has no parameters and returns no rows.
pub fn run(sql: &str) -> Result<()> {
    sqlite::execute(sql, &[]).map(drop)
}

pub fn text(value: &Value) -> String {
    match value {
        Value::Text(text) => text.clone(),
        _ => String::new(),
    }
}

/// Times and JSON are `TEXT`: under any other name SQLite would turn the JSON value `1.50` into a number.
pub fn type_name(kind: ColumnType) -> &'static str {
    match kind {
        ColumnType::Int64 => "INTEGER",
        ColumnType::Text | ColumnType::Datetime | ColumnType::Json => "TEXT",
    }
}

pub fn target(table: &Table) -> String {
    format!("main.{}", double_quoted(&table.name))
}

pub fn create_table(name: &str, columns: &[Column]) -> String {
    let columns = list(columns, |column| format!("{} {}", double_quoted(&column.name), type_name(column.kind)));
    format!("CREATE TABLE {name} ({columns})")
}

/// An index that serves merges and time ranges. Its name marks this making of the table, and goes when the table does.
pub fn create_index(table: &Table, generation: &str) -> String {
    let columns = match &table.partition_by {
        Some(column) => double_quoted(column),
        None => list(&table.key, |name| double_quoted(name)),
    };
    format!("CREATE INDEX main.{generation} ON {} ({columns})", double_quoted(&table.name))
}

pub fn insert_values(name: &str, columns: &[Column]) -> String {
    let names = list(columns, |column| double_quoted(&column.name));
    format!("INSERT INTO {name} ({names}) VALUES ({})", list(columns, |_| "?".into()))
}

fn insert(table: &Table, query: &str) -> String {
    format!("INSERT INTO {} ({})\n{query}", target(table), Sqlite::columns(table))
}

pub fn append(table: &Table) -> String {
    insert(table, &format!("SELECT {} FROM {STAGING}", Sqlite::columns(table)))
}

fn within(table: &Table, span: Option<Span>) -> Result<String> {
    span.map_or(Ok("TRUE".into()), |span| Sqlite::within(table, span))
}

pub fn lost_rows(table: &Table, span: Option<Span>) -> Result<String> {
    Ok(Sqlite::lost_rows(table, STAGING, &target(table), &within(table, span)?))
}

/// The statements that clear the way for a replace, and the one that then inserts its rows.
pub fn replace(change: &Change) -> Result<(Vec<String>, String)> {
    const RESTAMPED: &str = "temp._tailrace_restamped";
    let (table, target, condition) = (&change.table, target(&change.table), within(&change.table, change.span)?);
    let delete = format!("DELETE FROM {target} WHERE {condition}");
    let Some(rows) = Sqlite::restamped_rows(change, STAGING, &target, &condition)? else {
        return Ok((vec![delete], append(table)));
    };
    let clearing =
        vec![format!("DROP TABLE IF EXISTS {RESTAMPED}"), format!("CREATE TABLE {RESTAMPED} AS {rows}"), delete];
    Ok((clearing, insert(table, &format!("SELECT * FROM {RESTAMPED}"))))
}

/// The statements that list the keys that the table is short of, and those that then insert their rows.
///
/// Choosing among a key's rows means sorting them whole, so it is done only where the table has some of them.
pub fn insert_missing(table: &Table) -> ([String; 3], [String; 2]) {
    let (target, key) = (target(table), list(&table.key, |name| double_quoted(name)));
    let near = match table.partition_by.as_ref().filter(|column| table.key.contains(column)) {
        Some(column) => {
            let column = double_quoted(column);
            format!("{column} BETWEEN (SELECT min({column}) FROM {STAGING}) AND (SELECT max({column}) FROM {STAGING})")
        }
        None => "TRUE".into(),
    };
    let parts = list(0..table.key.len(), |at| format!("_tailrace_key{at}"));
    // With the types of the key's columns, or its index could not serve a comparison with them.
    let kind = |name: &String| {
        table.columns.iter().find(|column| column.name == *name).map_or("", |column| type_name(column.kind))
    };
    let typed = list(table.key.iter().enumerate(), |(at, name)| format!("_tailrace_key{at} {}", kind(name)));
    let same = table.key.iter().enumerate().map(|(at, name)| format!("_tailrace_key{at} IS {}", double_quoted(name)));
    let same = same.collect::<Vec<_>>().join(" AND ");
    let is_short = |present: u8| {
        format!("EXISTS (SELECT 1 FROM temp._tailrace_short WHERE {same} AND _tailrace_present = {present})")
    };
    let listing = [
        "DROP TABLE IF EXISTS temp._tailrace_short".into(),
        format!("CREATE TABLE temp._tailrace_short ({typed}, _tailrace_present, UNIQUE ({parts}))"),
        format!(
            "INSERT INTO temp._tailrace_short SELECT {key}, min(_tailrace_weight) < 0 FROM (\n  \
               SELECT {key}, 1 AS _tailrace_weight FROM {STAGING} UNION ALL SELECT {key}, -1 FROM {target} WHERE {near}\n\
             ) GROUP BY {key} HAVING sum(_tailrace_weight) > 0"
        ),
    ];
    let chosen = Sqlite::missing_rows(table, STAGING, &target, &format!("{near} AND {}", is_short(1)));
    (listing, [insert(table, &chosen), format!("{} WHERE {}", append(table), is_short(0))])
}

/// Updates and then inserts, which unlike an upsert needs no unique index on a table that the user made.
pub fn merge(table: &Table) -> [String; 2] {
    let (target, newest) = (target(table), Sqlite::newest_rows(table, STAGING));
    let key = table.key.iter().map(|name| format!("t.{name} IS s.{name}", name = double_quoted(name)));
    let key = key.collect::<Vec<_>>().join(" AND ");
    let newer = table.version.iter().map(|name| double_quoted(name));
    let newer: String = newer.map(|name| format!(" AND (t.{name} IS NULL OR s.{name} >= t.{name})")).collect();
    let set = list(&table.columns, |column| format!("{name} = s.{name}", name = double_quoted(&column.name)));
    [
        format!("UPDATE {target} AS t SET {set}\nFROM ({newest}) AS s\nWHERE {key}{newer}"),
        insert(
            table,
            &format!("SELECT * FROM ({newest}) AS s\nWHERE NOT EXISTS (SELECT 1 FROM {target} AS t WHERE {key})"),
        ),
    ]
}
