//! Quoting, and the queries that choose which staged rows to write, for any engine with window functions.

use crate::{Change, Column, ColumnType, Error, Result, Span, Table};

/// In ranked rows, what was cut from the version's precision.
const VERSION: &str = "_tailrace_version";
/// In ranked rows, a number that rises in source order.
const ORDER: &str = "_tailrace_order";

/// How an engine spells things.
pub trait Dialect {
    /// An identifier, quoted so that any text is safe.
    fn name(name: &str) -> String;

    /// A datetime literal, from `YYYY-MM-DD HH:MM:SS.fff`.
    fn datetime(text: &str) -> String;

    /// An expression by which a column's values can be grouped.
    fn comparable(column: &Column) -> String {
        Self::name(&column.name)
    }

    /// The table's columns, separated by commas.
    fn columns(table: &Table) -> String {
        list(&table.columns, |column| Self::name(&column.name))
    }

    /// A condition that holds the table's partition column within a span, by constants.
    fn within(table: &Table, span: Span) -> Result<String> {
        let column = table.partition_by.as_deref().ok_or_else(|| Error::bug("a span needs a partition column"))?;
        let (start, end) = (Self::datetime(&datetime(span.start)?), Self::datetime(&datetime(span.end)?));
        Ok(format!("{column} >= {start} AND {column} < {end}", column = Self::name(column)))
    }

    /// A query for the newest staged row of each key: by version, uncut, and then by source order.
    fn newest_rows(table: &Table, staging: &str) -> String {
        let columns = Self::columns(table);
        let key = list(&table.key, |name| Self::name(name));
        let version = table.version.iter().map(|name| format!("{} DESC NULLS LAST, ", Self::name(name)));
        let version: String = version.collect();
        format!(
            "SELECT {columns} FROM (\n  \
               SELECT *, ROW_NUMBER() OVER (PARTITION BY {key} ORDER BY {version}{VERSION} DESC, {ORDER} DESC) \
               AS _tailrace_rank\n  \
               FROM {staging} AS _tailrace_staged\n\
             ) AS _tailrace_ranked WHERE _tailrace_rank = 1"
        )
    }

    /// A query for the staged rows that the target lacks, looking only at rows that meet `condition`.
    ///
    /// It is a multiset difference. Staged rows weigh 1 and the target's -1, so a group's sum is how many rows it is
    /// short of. The key's group decides how many are taken. Finer groups only decide which: first by whole content,
    /// then by content without the stamp, which may differ between two reads of one row.
    fn missing_rows(table: &Table, staging: &str, target: &str, condition: &str) -> String {
        let columns = Self::columns(table);
        let mut query = format!(
            "SELECT {columns}, 1 AS _tailrace_weight, {ORDER} FROM {staging} AS _tailrace_staged WHERE {condition}\n\
             UNION ALL\n\
             SELECT {columns}, -1, 0 FROM {target} AS _tailrace_target WHERE {condition}"
        );
        let groups: [&dyn Fn(&Column) -> bool; 3] =
            [&|_| true, &|column| table.stamp.as_ref() != Some(&column.name), &|column| {
                table.key.contains(&column.name)
            }];
        let mut preference = format!("{ORDER} DESC");
        for (level, in_group) in groups.iter().enumerate() {
            let group = list(table.columns.iter().filter(|column| in_group(column)), Self::comparable);
            query = format!(
                "SELECT *, ROW_NUMBER() OVER (PARTITION BY {group} ORDER BY _tailrace_weight DESC, {preference})\n  \
                   <= SUM(_tailrace_weight) OVER (PARTITION BY {group}) AS _tailrace_absent{level}\n\
                 FROM (\n{query}\n) AS _tailrace_level{level}"
            );
            preference = format!("_tailrace_absent{level} DESC, {preference}");
        }
        format!("SELECT {columns} FROM (\n{query}\n) AS _tailrace_ranked WHERE _tailrace_absent2")
    }

    /// For a replace, a query for the staged rows that meet `condition`. One that the host stamped takes the earliest
    /// stamp of the target's rows of the same content, or else of the same key. `None` if none can be so stamped.
    fn restamped_rows(change: &Change, staging: &str, target: &str, condition: &str) -> Result<Option<String>> {
        let table = &change.table;
        let Some((name, stamped_at)) = table.stamp.as_ref().zip(change.stamped_at) else { return Ok(None) };
        let (stamp, stamped_at) = (Self::name(name), Self::datetime(&datetime(stamped_at)?));
        let earliest =
            |group| format!("MIN(CASE WHEN _tailrace_weight < 0 THEN {stamp} END) OVER (PARTITION BY {group})");
        let by_content = earliest(list(table.columns.iter().filter(|column| column.name != *name), Self::comparable));
        let by_key = earliest(list(&table.key, |name| Self::name(name)));
        let restamped =
            format!("COALESCE(CASE WHEN {stamp} = {stamped_at} THEN _tailrace_arrived END, {stamp}) AS {stamp}");
        let chosen = |column: &Column| if column.name == *name { restamped.clone() } else { Self::name(&column.name) };
        let (chosen, columns) = (list(&table.columns, chosen), Self::columns(table));
        Ok(Some(format!(
            "SELECT {chosen} FROM (\n  \
               SELECT *, COALESCE({by_content},\n    {by_key}) AS _tailrace_arrived FROM (\n    \
                 SELECT {columns}, 1 AS _tailrace_weight FROM {staging} AS _tailrace_staged WHERE {condition}\n    \
                 UNION ALL\n    \
                 SELECT {columns}, -1 FROM {target} AS _tailrace_target WHERE {condition}\n  \
               ) AS _tailrace_both\n\
             ) AS _tailrace_dated WHERE _tailrace_weight > 0"
        )))
    }

    /// A query for `_tailrace_lost`: how many of the target's rows that meet `condition` have no staged row of their
    /// key to take their place.
    fn lost_rows(table: &Table, staging: &str, target: &str, condition: &str) -> String {
        let key = list(&table.key, |name| Self::name(name));
        format!(
            "SELECT COALESCE(SUM(_tailrace_surplus), 0) AS _tailrace_lost FROM (\n  \
               SELECT SUM(_tailrace_weight) AS _tailrace_surplus FROM (\n    \
                 SELECT {key}, 1 AS _tailrace_weight FROM {target} AS _tailrace_target WHERE {condition}\n    \
                 UNION ALL\n    \
                 SELECT {key}, -1 FROM {staging} AS _tailrace_staged WHERE {condition}\n  \
               ) AS _tailrace_both GROUP BY {key}\n\
             ) AS _tailrace_keys WHERE _tailrace_surplus > 0"
        )
    }
}

/// How the message starts when a lossless replace is refused. The number of rows follows.
pub const WOULD_LOSE: &str = "rows in the table that the source no longer has: ";

/// The items, each put into words and separated by commas.
pub fn list<T>(items: impl IntoIterator<Item = T>, text: impl Fn(T) -> String) -> String {
    items.into_iter().map(text).collect::<Vec<_>>().join(", ")
}

/// An identifier in double quotes, as standard SQL has it.
pub fn double_quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// An identifier in backticks, with backslash escapes.
pub fn backticked(name: &str) -> String {
    format!("`{}`", name.replace('\\', "\\\\").replace('`', "\\`"))
}

/// Microseconds since 1970 as `YYYY-MM-DD HH:MM:SS.fff`, with six fraction digits where three won't do.
pub fn datetime(micros: i64) -> Result<String> {
    let time = jiff::civil::date(1970, 1, 1).at(0, 0, 0, 0);
    let time = time.checked_add(jiff::SignedDuration::from_micros(micros)).map_err(Error::bug)?;
    let digits = if micros % 1000 == 0 { 3 } else { 6 };
    Ok(format!("{} {:.digits$}", time.date(), time.time()))
}

/// One column of a table that exists, as [`check_columns`] needs it.
pub struct FoundColumn {
    /// Its name.
    pub name: String,
    /// Its type, spelled as the connector would create it.
    pub kind: String,
    /// Whether a row that leaves it NULL is refused.
    pub required: bool,
}

/// Lists how an existing table differs from the one wanted. Names match in any letter case, and columns of the
/// user's own are welcome if they can be left empty.
pub fn check_columns(table: &Table, found: &[FoundColumn], type_name: fn(ColumnType) -> &'static str) -> Vec<String> {
    let mut differences = Vec::new();
    for wanted in &table.columns {
        let (name, kind) = (&wanted.name, type_name(wanted.kind));
        match found.iter().find(|column| column.name.eq_ignore_ascii_case(name)) {
            None => differences.push(format!("it has no column {name} ({kind})")),
            Some(column) if !column.kind.eq_ignore_ascii_case(kind) => {
                differences.push(format!("{name} is {}, not {kind}", column.kind));
            }
            Some(_) => {}
        }
    }
    let required = found.iter().filter(|column| column.required);
    differences.extend(required.map(|column| format!("{} doesn't admit NULL", column.name)));
    differences
}

/// Refuses a table that has any of the differences that [`check_columns`] lists.
pub fn refuse_differences(address: &str, differences: &[String]) -> Result<()> {
    if differences.is_empty() {
        return Ok(());
    }
    Err(Error::config(format!("the table {address} exists with another shape: {}", differences.join("; ")))
        .remedy("Set `table` to a new name, and the table is created for you; or change the existing table to match."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_inside_a_name_stay_inside_it() {
        assert_eq!(double_quoted(r#"a"; DROP"#), r#""a""; DROP""#);
        assert_eq!(backticked(r"a\`; DROP"), r"`a\\\`; DROP`");
    }

    #[test]
    fn times_keep_every_digit_on_both_sides_of_1970() {
        let times = [0, 1_776_065_400_123_000, -19_954_383_398_377_106].map(|micros| datetime(micros).unwrap());
        assert_eq!(times, ["1970-01-01 00:00:00.000", "2026-04-13 07:30:00.123", "1337-09-02 11:43:21.622894"]);
    }
}
