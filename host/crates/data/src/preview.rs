//! A look at the start of a source: its fields, where each goes, and the first rows.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::ControlFlow;

use arrow_array::Array;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value as Json;
use tailrace_model::{Advance, Column, ColumnType, Reject, Result, Shape, WriteMode};

use crate::files::{Reading, Source, Step, Task};
use crate::format::{Decoder, Records};
use crate::input::Input;
use crate::read::Feed;
use crate::shape::{Binding, Field, Fit, Origin, Record, Rules, Shaper, Values, Verdict, excerpt};
use crate::time::Instant;

/// The most records, database rows and files that are read in search of rows, beyond the rows asked for.
const SEARCHED_RECORDS: usize = 10_000;
const SEARCHED_ROWS: usize = 200;
const SEARCHED_FILES: usize = 100;
/// The most fields that are listed.
const LISTED_FIELDS: usize = 1000;
const READ_BYTES: usize = 1 << 16;

/// The start of a source, as a pipeline would read it.
#[derive(Debug, Serialize)]
pub struct Preview {
    /// Every file that the pattern matches, in the order of reading; or the database's rows.
    pub files: Vec<String>,
    /// The fields of the records read, in the order in which they first appear.
    pub fields: Vec<FieldMapping>,
    /// The table's columns.
    pub columns: Vec<String>,
    /// The first rows, with a value per column. Times are `YYYY-MM-DD HH:MM:SS.fff`.
    pub rows: Vec<Vec<Json>>,
    /// The first rows that would be set aside, no more of them than rows were asked for.
    pub rejects: Vec<Reject>,
    /// How many of the records read the event filter left out.
    pub filtered: u64,
    /// What a run would log about the files read.
    pub notices: Vec<String>,
}

/// Where one field goes.
#[derive(Debug, Serialize)]
pub struct FieldMapping {
    /// Its name, or the dotted path that a column takes from it.
    pub field: String,
    /// Its columns, or its place such as `properties.plan`; `None` if it is dropped.
    pub target: Option<String>,
    /// The start of its first value.
    pub example: Option<String>,
}

/// Reads a source from its start until it has `rows` rows. It uses no cursor, and no last line waits.
pub fn preview(input: &Input, shape: &Shape, rows: usize, now: Timestamp) -> Result<Preview> {
    let rules = Rules::new(shape, WriteMode::Append, now)?;
    let mut sample = Sample::new(&rules, rows);
    let (names, notices) = match input {
        Input::Files(files, bucket) => sample.read_files(&Source::new(files, bucket.as_ref())?)?,
        Input::Database(database, relation) => {
            let mut feed = Feed::scan(Some(database.sample(relation, rows + SEARCHED_ROWS)?), &relation.rows);
            while !sample.is_full()
                && let Some(block) = feed.next(&rules, u64::MAX)?
            {
                block.runs().for_each(|run| sample.take(run.name, run.records));
            }
            sample.rejects.iter_mut().for_each(|reject| reject.line = 0);
            (vec![input.id().to_string()], Vec::new())
        }
    };
    let (batch, tally) = sample.shaper.finish()?;
    let row =
        |at| rules.row_columns.iter().zip(&batch.columns).map(|(column, values)| cell(column, values, at)).collect();
    Ok(Preview {
        files: names,
        fields: sample.fields.listed,
        columns: rules.row_columns.iter().map(|column| column.name.clone()).collect(),
        rows: (0..batch.rows.min(rows)).map(row).collect(),
        rejects: sample.rejects,
        filtered: tally.filtered,
        notices,
    })
}

struct Sample<'r> {
    rules: &'r Rules,
    shaper: Shaper<'r>,
    fields: Fields,
    rejects: Vec<Reject>,
    wanted: usize,
    rows: usize,
    records: usize,
}

impl<'r> Sample<'r> {
    fn new(rules: &'r Rules, rows: usize) -> Self {
        let (shaper, fields) = (Shaper::new(rules), Fields::default());
        Self { rules, shaper, fields, rejects: Vec::new(), wanted: rows.max(1), rows: 0, records: 0 }
    }

    /// Returns the names of all the files, and what a run would log about those read.
    fn read_files(&mut self, source: &Source) -> Result<(Vec<String>, Vec<String>)> {
        let mut listing = source.list()?;
        listing.absence.take().map_or(Ok(()), Err)?;
        listing.entries.retain(|entry| entry.matched);
        let names = listing.entries.iter().map(|entry| entry.name.clone()).collect();
        let mut notices = Vec::new();
        for entry in listing.entries.into_iter().take(SEARCHED_FILES) {
            let task = Task::new(entry, None);
            let mut reading = Reading::new(source, &task, Some(self.rules));
            notices.extend(reading.take_notices().iter().map(|text| task.notice(text)));
            while !self.is_full() {
                match reading.next(&task, READ_BYTES) {
                    Step::Rows(portion) => self.take(task.name(), &portion.records),
                    Step::End(ending) => {
                        ending.settle(&task, &mut Advance::default(), &mut notices, &mut listing.faults);
                        break;
                    }
                }
            }
            if self.is_full() {
                break;
            }
        }
        notices.extend(listing.faults.iter().map(|fault| format!("{fault}. {}", fault.remedy).trim_end().to_owned()));
        Ok((names, notices))
    }

    fn is_full(&self) -> bool {
        self.rows >= self.wanted || self.records >= self.wanted.saturating_add(SEARCHED_RECORDS)
    }

    fn take(&mut self, file: &str, records: &Records) {
        let mut refused = Vec::new();
        Decoder::default().decode(records, self.rules.datetimes(), |at, record| {
            self.records += 1;
            let push = |record: Record| {
                self.fields.see(self.rules, record.fields);
                self.shaper.push(&record, 0, |_| true)
            };
            match record.map_or_else(Verdict::Rejected, push) {
                Verdict::Row => self.rows += 1,
                Verdict::Rejected(reason) => refused.push((at, reason)),
                Verdict::Filtered | Verdict::Deferred => {}
            }
            if self.is_full() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        self.rejects.extend(records.rejects(file, refused).take(self.wanted - self.rejects.len()));
    }
}

#[derive(Default)]
struct Fields {
    binding: Binding,
    listed: Vec<FieldMapping>,
    positions: HashMap<String, usize>,
}

impl Fields {
    fn see(&mut self, rules: &Rules, fields: &[Field]) {
        self.binding.update(rules, fields);
        let example = |text: Option<Cow<str>>| text.map(|text| excerpt(&text));
        for (at, field) in fields.iter().enumerate() {
            if self.positions.get(&*field.name).is_some_and(|&known| self.listed[known].example.is_some()) {
                continue;
            }
            let sources = rules.targets.iter().zip(&self.binding.sources);
            let fits = sources.filter_map(|(target, source)| Some((target, source.filter(|it| it.0 == at)?.1)));
            let (paths, whole): (Vec<_>, Vec<_>) = fits.partition(|&(_, fit)| fit == Fit::Path);
            let mut targets: Vec<String> = whole.iter().map(|(target, _)| target.column.name.clone()).collect();
            if let Some(column) = rules.properties.column.as_ref().filter(|_| self.binding.extras.contains(&at)) {
                targets.push(format!("{column}.{}", field.name));
            }
            self.list(&field.name, (!targets.is_empty()).then(|| targets.join(", ")), example(field.value.text()));
            for (target, _) in paths {
                if let Origin::Field { name, .. } = &target.origin {
                    let value = field.value.descend(&name[field.name.len() + 1..], &mut 0);
                    self.list(name, Some(target.column.name.clone()), example(value.text()));
                }
            }
        }
    }

    fn list(&mut self, field: &str, target: Option<String>, example: Option<String>) {
        match self.positions.get(field) {
            Some(&known) => self.listed[known].example = example,
            None if self.listed.len() < LISTED_FIELDS => {
                self.positions.insert(field.into(), self.listed.len());
                self.listed.push(FieldMapping { field: field.into(), target, example });
            }
            None => {}
        }
    }
}

fn cell(column: &Column, values: &Values, row: usize) -> Json {
    let text = |bytes: &[u8]| Json::from(String::from_utf8_lossy(bytes));
    match (values, column.kind) {
        (Values::Numbers(numbers), _) if numbers.is_null(row) => Json::Null,
        (Values::Texts(texts), _) if texts.is_null(row) => Json::Null,
        (Values::Numbers(times), ColumnType::Datetime) => {
            Instant::from_nanos(i128::from(times.value(row)) * 1000).map_or(Json::Null, |time| text(&time.wall_clock()))
        }
        (Values::Numbers(integers), _) => integers.value(row).into(),
        (Values::Texts(texts), ColumnType::Json) => {
            serde_json::from_slice(texts.value(row)).unwrap_or_else(|_| text(texts.value(row)))
        }
        (Values::Texts(texts), _) => text(texts.value(row)),
    }
}
