//! Choosing which of a database's columns to read. One that the pipeline has no use for never leaves the database.

use jiff::Timestamp;
use tailrace_model::{Error, Query, Relation, Result, Shape, WriteMode, nearest};

use crate::shape::{Binding, Field, Fit, Origin, Rules, Value};

pub fn choose(columns: &[String], query: &Query, shape: &Shape, mode: WriteMode) -> Result<Relation> {
    let rules = Rules::new(shape, mode, Timestamp::UNIX_EPOCH)?;
    let mut binding = Binding::default();
    binding.update(
        &rules,
        &columns.iter().map(|name| Field { name: name.into(), value: Value::Absent }).collect::<Vec<_>>(),
    );
    let absent = |what: &str, name: &str| {
        let near = nearest(name, columns.iter().map(String::as_str));
        let remedy =
            near.map_or_else(|| format!("It has: {}.", columns.join(", ")), |near| format!("Did you mean `{near}`?"));
        Error::config(format!("the source has no column `{name}` for {what}")).remedy(remedy)
    };

    for (target, source) in rules.targets.iter().zip(&binding.sources) {
        if let (Origin::Field { name, .. }, None) = (&target.origin, source)
            && (target.required || shape.columns.contains_key(&target.column.name))
        {
            return Err(absent(&format!("`columns.{}`", target.column.name), name));
        }
    }
    if let Some(name) = shape.properties.include.iter().flatten().find(|&name| !columns.contains(name)) {
        return Err(absent("`properties`", name));
    }
    let fills_a_column = |at: &usize| binding.sources.iter().flatten().any(|(source, _)| source == at);
    let extras: Vec<&String> = binding.extras.iter().filter(|at| !fills_a_column(at)).map(|&at| &columns[at]).collect();
    if !query.extras_declared && !extras.is_empty() {
        return Err(Error::config(format!(
            "the source has columns that the table lacks, which may be private: {extras:?}"
        ))
        .remedy(
            "Say which go into the properties, with `properties = [\"name\"]`, `\"*\"` for all, or `[]` for none.",
        ));
    }

    let whole_source = |column: Option<usize>| {
        binding.sources[column?].filter(|&(_, fit)| fit != Fit::Path).map(|(at, _)| columns[at].clone())
    };
    let cursor = match &query.cursor {
        Some(name) => {
            let found = columns.iter().find(|&column| column == name);
            let found = found.or_else(|| columns.iter().find(|column| column.eq_ignore_ascii_case(name)));
            found.cloned().ok_or_else(|| absent("`cursor`", name))?
        }
        None => whole_source(rules.stamp.or(rules.version)).ok_or_else(|| {
            let usual =
                shape.table.stamp.as_ref().or(shape.table.version.as_ref()).map_or("updated_at", String::as_str);
            Error::config(format!("the source has no column `{usual}` by which to advance"))
                .remedy("Name the column that says when a row arrived or changed, with `cursor` in the source.")
        })?,
    };
    let is_read = |at: &usize| fills_a_column(at) || binding.extras.contains(at);
    Ok(Relation {
        rows: query.rows.clone(),
        fields: (0..columns.len()).filter(is_read).map(|at| columns[at].clone()).collect(),
        cursor,
        time: whole_source(rules.time()),
        merges: mode == WriteMode::Merge,
        timezone: shape.timezone.clone(),
        settle: query.settle,
        recheck: query.recheck,
    })
}
