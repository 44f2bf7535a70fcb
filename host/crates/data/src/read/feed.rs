//! Cuts a survey's files into blocks, one file after another.

use std::collections::VecDeque;
use std::sync::Arc;

use super::block::{Block, Item};
use crate::files::{Reading, Source, Step, Survey, Task};
use crate::limits::{BLOCK_BYTES, BLOCK_RECORDS};
use crate::shape::Rules;

/// The most files in one block.
const BLOCK_ITEMS: usize = 1024;

/// The blocks that are still to be handed over.
pub struct Feed {
    source: Source,
    tasks: VecDeque<Task>,
    open: Option<(Arc<Task>, Reading)>,
    /// Blocks that were cut for a window that had no room for them.
    returned: VecDeque<Arc<Block>>,
    /// The weight of the files that have ended.
    passed: u64,
    records: u64,
}

impl Feed {
    pub fn new(survey: Survey) -> Self {
        let (source, tasks) = (survey.source, survey.tasks.into());
        Self { source, tasks, open: None, returned: VecDeque::new(), passed: 0, records: 0 }
    }

    pub fn is_exhausted(&self) -> bool {
        self.returned.is_empty() && self.open.is_none() && self.tasks.is_empty()
    }

    /// Makes `block` the next one.
    pub fn put_back(&mut self, block: Arc<Block>) {
        self.returned.push_front(block);
    }

    /// The next block, of no more than about `budget` bytes.
    pub fn next(&mut self, rules: &Rules, budget: u64) -> Option<Arc<Block>> {
        self.returned
            .pop_front()
            .or_else(|| self.cut(rules, budget.clamp(1, BLOCK_BYTES as u64) as usize).map(Arc::new))
    }

    fn cut(&mut self, rules: &Rules, budget: usize) -> Option<Block> {
        let mut block = Block::default();
        let (mut bytes, first_record) = (0, self.records);
        // Half full will do: topping a block up would leave the next one short in its turn.
        while 2 * bytes < budget
            && self.records - first_record < BLOCK_RECORDS as u64 / 2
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
                    let order = self.records;
                    self.records += portion.records.len() as u64;
                    bytes += portion.records.weight();
                    block.items.push((task.clone(), Item::Rows(portion, order)));
                }
                Step::End(ending) => {
                    block.items.push((task.clone(), Item::End(ending)));
                    self.passed += task.weight();
                    self.open = None;
                }
            }
        }
        block.progress = self.passed + self.open.as_ref().map_or(0, |(task, reading)| reading.progress(task));
        (!block.items.is_empty()).then_some(block)
    }
}
