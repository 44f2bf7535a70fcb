//! Cuts a source into blocks: files one after another, or a database's rows as they come.

use std::collections::VecDeque;
use std::sync::Arc;

use tailrace_model::{Result, Rows, Scan};

use super::block::{Block, Fetched, Item};
use crate::files::{Reading, Source, Step, Task};
use crate::format::{ArrowRows, Records};
use crate::limits::{BLOCK_BYTES, BLOCK_RECORDS};
use crate::shape::Rules;

/// The most files in one block.
const BLOCK_ITEMS: usize = 1024;

/// The blocks that are still to be handed over.
pub struct Feed {
    supply: Supply,
    /// Blocks that were cut for a window that had no room for them.
    returned: VecDeque<Arc<Block>>,
    records: u64,
}

enum Supply {
    Files(Box<Files>),
    /// The rows until they end, and what to call them.
    Scan(Option<Box<dyn Scan>>, Arc<str>),
}

struct Files {
    source: Source,
    tasks: VecDeque<Task>,
    open: Option<(Arc<Task>, Reading)>,
    /// The weight of the files that have ended.
    passed: u64,
}

impl Feed {
    pub fn files(source: Source, tasks: Vec<Task>) -> Self {
        Self::of(Supply::Files(Files { source, tasks: tasks.into(), open: None, passed: 0 }.into()))
    }

    pub fn scan(scan: Option<Box<dyn Scan>>, rows: &Rows) -> Self {
        Self::of(Supply::Scan(scan, if let Rows::Table(name) = rows { name.as_str() } else { "the query" }.into()))
    }

    fn of(supply: Supply) -> Self {
        Self { supply, returned: VecDeque::new(), records: 0 }
    }

    /// Whether a window can end only where the source says.
    pub fn is_scan(&self) -> bool {
        matches!(self.supply, Supply::Scan(..))
    }

    pub fn is_exhausted(&self) -> bool {
        self.returned.is_empty()
            && match &self.supply {
                Supply::Files(files) => files.open.is_none() && files.tasks.is_empty(),
                Supply::Scan(scan, _) => scan.is_none(),
            }
    }

    /// The stored bytes of the files that are not yet open.
    pub fn stored_bytes(&self) -> u64 {
        if let Supply::Files(files) = &self.supply { files.tasks.iter().map(Task::weight).sum() } else { 0 }
    }

    /// Makes `block` the next one.
    pub fn put_back(&mut self, block: Arc<Block>) {
        self.returned.push_front(block);
    }

    /// The next block, of no more than about `budget` bytes.
    pub fn next(&mut self, rules: &Rules, budget: u64) -> Result<Option<Arc<Block>>> {
        if let Some(block) = self.returned.pop_front() {
            return Ok(Some(block));
        }
        let block = match &mut self.supply {
            Supply::Files(files) => {
                files.cut(rules, budget.clamp(1, BLOCK_BYTES as u64) as usize, &mut self.records)?
            }
            Supply::Scan(scan, name) => {
                let piece = scan.as_mut().map(|scan| scan.next()).transpose()?.flatten();
                scan.take_if(|_| piece.is_none());
                piece.map(|piece| {
                    let (order, records) = (self.records, Records::Arrow(ArrowRows::new(piece.batch)));
                    self.records += records.len() as u64;
                    let fetched = Fetched { name: name.clone(), records, order, advance: piece.advance };
                    Block { fetched: Some(fetched), ..Block::default() }
                })
            }
        };
        Ok(block.map(Arc::new))
    }
}

impl Files {
    fn cut(&mut self, rules: &Rules, budget: usize, records: &mut u64) -> Result<Option<Block>> {
        let mut block = Block::default();
        let (mut bytes, first_record) = (0, *records);
        // Half full will do: topping a block up would leave the next one short in its turn.
        while 2 * bytes < budget
            && *records - first_record < BLOCK_RECORDS as u64 / 2
            && block.items.len() < BLOCK_ITEMS
        {
            if self.open.is_none() {
                let Some(task) = self.tasks.pop_front() else { break };
                let reading = Reading::new(&self.source, &task, Some(rules));
                self.open = Some((task.into(), reading));
            }
            let Some((task, reading)) = &mut self.open else { break };
            match reading.next(task, budget - bytes) {
                Step::Rows(portion) => {
                    let order = *records;
                    *records += portion.records.len() as u64;
                    bytes += portion.records.weight();
                    block.items.push((task.clone(), Item::Rows(portion, order)));
                }
                Step::End(ending) => {
                    reading.require_whole(task, &ending)?;
                    block.items.push((task.clone(), Item::End(ending)));
                    self.passed += task.weight();
                    self.open = None;
                }
            }
        }
        block.progress = self.passed + self.open.as_ref().map_or(0, |(task, reading)| reading.progress(task));
        Ok((!block.items.is_empty()).then_some(block))
    }
}
