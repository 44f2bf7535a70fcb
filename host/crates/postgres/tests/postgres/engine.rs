//! A model of the engine. A row's identity is its time in milliseconds, and its content is its id.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_array::types::{Int64Type, TimestampMicrosecondType};
use tailrace_model::{Cursor, Database, Relation, Scan, Scope, Span};

use crate::server::{Db, open, relation};

/// An identity and an id.
type Row = (Option<i64>, i64);

/// What a run did.
#[derive(Debug, Default, PartialEq)]
pub struct Ran {
    /// The rows that left the database.
    pub read: usize,
    pub repaired: bool,
}

pub const IDLE: Ran = Ran { read: 0, repaired: false };

pub fn appended(read: usize) -> Ran {
    Ran { read, repaired: false }
}

pub struct Engine {
    pub source: Arc<dyn Database>,
    pub relation: Relation,
    pub cursor: Cursor,
    pub table: Vec<Row>,
    pub notices: Vec<String>,
    /// Whether a run dies after its first window.
    pub crashes: bool,
}

impl Engine {
    pub fn new(url: &str) -> Self {
        let relation = relation("events", &["id", "time"]);
        Self { source: open(url), relation, cursor: Cursor::default(), table: vec![], notices: vec![], crashes: false }
    }

    pub fn begin(&mut self, start: Option<jiff::Timestamp>) {
        self.cursor.apply(&self.source.begin(&self.relation, start).unwrap());
    }

    pub fn run(&mut self) -> Ran {
        self.run_in(Scope::New)
    }

    pub fn run_in(&mut self, scope: Scope) -> Ran {
        self.notices.clear();
        let mut ran = self.step(scope);
        if ran.repaired && !self.crashes {
            let next = self.step(Scope::New);
            assert!(!next.repaired, "a repair must be followed by a normal plan");
            ran.read += next.read;
        }
        ran
    }

    /// Carries out one plan.
    pub fn step(&mut self, scope: Scope) -> Ran {
        let plan = self.source.plan(&self.relation, &self.cursor, scope).unwrap();
        self.cursor.apply(&plan.upkeep);
        self.notices.extend(plan.notices);
        let mut ran = Ran { read: 0, repaired: plan.overlaps };
        let Some(mut scan) = plan.scan else { return ran };
        let (mut window, mut ended) = (Vec::new(), false);
        while let Some(piece) = scan.next().unwrap() {
            assert!(piece.batch.num_rows() <= 2000);
            window.extend(rows(&piece.batch));
            ended = piece.advance.is_some();
            let Some(advance) = piece.advance else { continue };
            ran.read += window.len();
            if plan.overlaps {
                assert!(scan.next().unwrap().is_none(), "an overlapping scan is one window");
                self.insert_missing(std::mem::take(&mut window));
            } else {
                self.table.append(&mut window);
            }
            self.cursor.apply(&advance);
            if self.crashes {
                break;
            }
        }
        assert!(ended, "the last piece must move the cursor");
        ran
    }

    fn insert_missing(&mut self, mut rows: Vec<Row>) {
        let mut short = BTreeMap::<_, i64>::new();
        rows.iter().for_each(|row| *short.entry(row.0).or_default() += 1);
        self.table.iter().for_each(|row| *short.entry(row.0).or_default() -= 1);
        self.table.sort_unstable();
        rows.sort_by_key(|row| self.table.binary_search(row).is_ok());
        for row in rows {
            let short = short.entry(row.0).or_default();
            self.table.extend((*short > 0).then_some(row));
            *short -= 1;
        }
    }

    /// Returns the ids that it read.
    pub fn backfill(&mut self, span: Option<Span>) -> Vec<i64> {
        let found = batches(self.source.history(&self.relation, &self.cursor, span).unwrap());
        let found: Vec<_> = found.iter().flat_map(rows).collect();
        let ids = sorted_ids(&found);
        self.insert_missing(found);
        ids
    }

    pub fn ids(&self) -> Vec<i64> {
        sorted_ids(&self.table)
    }

    #[track_caller]
    pub fn assert_equals(&self, db: &Db) {
        let ids: Vec<i64> = db.run("SELECT id FROM events ORDER BY 1").iter().map(|id| id.parse().unwrap()).collect();
        assert_eq!(self.ids(), ids);
    }

    pub fn noticed(&self, words: &str) -> bool {
        self.notices.iter().any(|notice| notice.contains(words))
    }
}

pub fn batches(mut scan: Box<dyn Scan>) -> Vec<RecordBatch> {
    std::iter::from_fn(|| scan.next().unwrap()).map(|piece| piece.batch).collect()
}

fn rows(batch: &RecordBatch) -> Vec<Row> {
    let times = batch["time"].as_primitive::<TimestampMicrosecondType>().iter();
    let ids = batch["id"].as_primitive::<Int64Type>().values().iter().copied();
    times.map(|time| time.map(|time| time.div_euclid(1000))).zip(ids).collect()
}

fn sorted_ids(rows: &[Row]) -> Vec<i64> {
    let mut ids: Vec<_> = rows.iter().map(|row| row.1).collect();
    ids.sort_unstable();
    ids
}
