//! The statements that turn staged rows into a change. `staging` and `target` are `project.dataset.table`.

use tailrace_sdk::sql::{Dialect, WOULD_LOSE, backticked, list};
use tailrace_sdk::{Change, Column, ColumnType, Result, Span, Table, WriteMode};

use crate::config::MAX_PARTITIONS;

const DAY: i64 = 86_400_000_000;

struct GoogleSql;

impl Dialect for GoogleSql {
    fn name(name: &str) -> String {
        backticked(name)
    }

    fn datetime(text: &str) -> String {
        format!("DATETIME '{text}'")
    }

    fn comparable(column: &Column) -> String {
        match column.kind {
            // JSON has no equality. BigQuery has normalised both sides, so their texts agree.
            ColumnType::Json => format!("TO_JSON_STRING({})", backticked(&column.name)),
            _ => backticked(&column.name),
        }
    }
}

/// One atomic statement or transaction.
pub fn change(change: &Change, staging: &str, target: &str) -> Result<String> {
    let (table, staging, target) = (&change.table, backticked(staging), backticked(target));
    let columns = GoogleSql::columns(table);
    let insert = |query: String| format!("INSERT INTO {target} ({columns})\n{query}");
    let insert_all = |from: &str, condition: &str| {
        insert(format!("SELECT {columns} FROM {from} AS _tailrace_staged WHERE {condition}"))
    };
    let mut statements = Vec::new();
    match change.mode {
        WriteMode::Append => statements.push(insert_all(&staging, "TRUE")),
        WriteMode::Merge => statements.push(merge(table, &staging, &target)),
        WriteMode::InsertMissing => {
            // A row's match is within the staged rows' span only if the time is part of the key.
            let span = change.span.filter(|_| table.partition_by.iter().any(|column| table.key.contains(column)));
            for condition in conditions(table, span)? {
                statements.push(insert(GoogleSql::missing_rows(table, &staging, &target, &condition)));
            }
        }
        WriteMode::Replace => {
            for (part, condition) in conditions(table, change.span)?.into_iter().enumerate() {
                if change.lossless {
                    let lost = GoogleSql::lost_rows(table, &staging, &target, &condition);
                    let refusal = format!("ERROR(CONCAT('{WOULD_LOSE}', CAST(_tailrace_lost AS STRING)))");
                    statements.push(format!("SELECT IF(_tailrace_lost > 0, {refusal}, 0) FROM (\n{lost}\n)"));
                }
                let mut rows = staging.clone();
                if let Some(restamped) = GoogleSql::restamped_rows(change, &staging, &target, &condition)? {
                    rows = format!("_tailrace_rows{part}");
                    statements.push(format!("CREATE TEMP TABLE {rows} AS\n{restamped}"));
                }
                statements.push(format!("DELETE FROM {target} AS _tailrace_target WHERE {condition}"));
                statements.push(insert_all(&rows, &condition));
            }
        }
    }
    Ok(match &statements[..] {
        [only] => only.clone(),
        // With no handler, an error rolls the transaction back and fails the job.
        _ => format!("BEGIN TRANSACTION;\n{};\nCOMMIT TRANSACTION;", statements.join(";\n")),
    })
}

/// Constant bounds that prune, each on no more partitions than one statement may change.
fn conditions(table: &Table, span: Option<Span>) -> Result<Vec<String>> {
    let Some(Span { mut start, end }) = span else { return Ok(vec!["TRUE".into()]) };
    let mut conditions = Vec::new();
    while start < end || conditions.is_empty() {
        let cut = end.min((start.div_euclid(DAY) + i64::from(MAX_PARTITIONS)) * DAY);
        conditions.push(GoogleSql::within(table, Span { start, end: cut })?);
        start = cut;
    }
    Ok(conditions)
}

fn merge(table: &Table, staging: &str, target: &str) -> String {
    let key = table.key.iter().map(|name| format!("T.{name} = S.{name}", name = backticked(name)));
    let key = key.collect::<Vec<_>>().join(" AND ");
    let newer = table.version.iter().map(|name| backticked(name));
    let newer: String = newer.map(|name| format!(" AND (T.{name} IS NULL OR S.{name} >= T.{name})")).collect();
    let others = table.columns.iter().filter(|column| !table.key.contains(&column.name));
    let set = list(others, |column| format!("{name} = S.{name}", name = backticked(&column.name)));
    let values = list(&table.columns, |column| format!("S.{}", backticked(&column.name)));
    format!(
        "MERGE INTO {target} AS T\nUSING (\n{}\n) AS S\nON {key}\n\
         WHEN MATCHED{newer} THEN UPDATE SET {set}\n\
         WHEN NOT MATCHED THEN INSERT ({}) VALUES ({values})",
        GoogleSql::newest_rows(table, staging),
        GoogleSql::columns(table),
    )
}

#[cfg(test)]
mod tests {
    use tailrace_sdk::Slot;

    use super::*;

    fn sql(mode: WriteMode, key: &[&str], days: Option<(i64, i64)>) -> String {
        use ColumnType::{Datetime, Int64, Json};
        let columns = [("time", Datetime), ("id", Int64), ("select", Json), ("seen", Datetime)];
        let table = Table {
            name: "t".into(),
            columns: columns.map(|(name, kind)| Column { name: name.into(), kind }).into(),
            key: key.iter().map(|&name| name.into()).collect(),
            version: Some("time".into()),
            stamp: Some("seen".into()),
            partition_by: Some("time".into()),
            cluster_by: Vec::new(),
        };
        let span = days.map(|(start, end)| Span { start: start * DAY + 1000, end: end * DAY });
        let slot = Slot { series: String::new(), sequence: 0 };
        change(
            &Change { table, mode, slot, nonce: String::new(), span, lossless: true, stamped_at: Some(0) },
            "p.d.staging",
            "p.d.t",
        )
        .unwrap()
    }

    #[test]
    fn merge_keeps_the_newest_row() {
        insta::assert_snapshot!(sql(WriteMode::Merge, &["id"], None));
    }

    #[test]
    fn insert_missing_has_constant_bounds() {
        insta::assert_snapshot!(sql(WriteMode::InsertMissing, &["time", "id"], Some((20_000, 20_002))));
    }

    #[test]
    fn a_span_past_the_partition_limit_is_split_within_one_transaction() {
        insta::assert_snapshot!(sql(WriteMode::Replace, &["id"], Some((15_000, 19_001))));
    }
}
