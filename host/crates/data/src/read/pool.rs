//! Threads that work on blocks, and give the products back in the order of the blocks.

use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, Sender, SyncSender, channel, sync_channel};
use std::sync::{Arc, Mutex};
use std::thread::{self, Scope};

use tailrace_model::{Error, Result};

use super::block::Block;
use super::worker::{Days, Orders, Product, Worker};
use crate::encode::Container;

/// Past this many workers, the one thread that reads can't keep up.
const MOST_THREADS: usize = 8;

type Job = (Arc<Block>, SyncSender<Result<Product>>);

/// Workers for one window. Threads start only as blocks arrive, and end when the pool is dropped.
pub struct Pool<'scope, 'env> {
    scope: &'scope Scope<'scope, 'env>,
    orders: &'env Orders,
    container: Container<'env>,
    jobs: Sender<Job>,
    queue: Arc<Mutex<Receiver<Job>>>,
    in_flight: VecDeque<(Arc<Block>, Receiver<Result<Product>>)>,
    threads: usize,
    most_threads: usize,
}

impl<'scope, 'env> Pool<'scope, 'env> {
    pub fn new(scope: &'scope Scope<'scope, 'env>, orders: &'env Orders, container: Container<'env>) -> Self {
        let (jobs, queue) = channel();
        let most_threads = thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
        let queue = Arc::new(Mutex::new(queue));
        Self { scope, orders, container, jobs, queue, in_flight: VecDeque::new(), threads: 0, most_threads }
    }

    pub fn is_idle(&self) -> bool {
        self.in_flight.is_empty()
    }

    /// Whether another block may be submitted. This bounds the memory in use.
    pub fn has_room(&self) -> bool {
        self.in_flight.len() < 2 * self.most_threads + 2
    }

    pub fn submit(&mut self, block: Arc<Block>) -> Result<()> {
        if self.threads < self.most_threads {
            let (queue, orders, container) = (self.queue.clone(), self.orders, self.container);
            let serve = move || {
                let mut worker = Worker::new(orders, container);
                while let Some((block, reply)) = queue.lock().ok().and_then(|queue| queue.recv().ok()) {
                    // No one listens once the window has ended.
                    let _ = reply.send(worker.work(&block, Days::up_to(usize::MAX)));
                }
            };
            let thread = thread::Builder::new().name("tailrace-shape".into());
            thread.spawn_scoped(self.scope, serve).map_err(|error| Error::system(error).within("starting a thread"))?;
            self.threads += 1;
        }
        let (reply, product) = sync_channel(1);
        self.jobs.send((block.clone(), reply)).map_err(Error::bug)?;
        self.in_flight.push_back((block, product));
        Ok(())
    }

    /// Waits for the oldest block's product.
    pub fn next(&mut self) -> Result<Option<(Arc<Block>, Product)>> {
        let Some((block, product)) = self.in_flight.pop_front() else { return Ok(None) };
        Ok(Some((block, product.recv().map_err(|_| Error::bug("a worker stopped without its rows"))??)))
    }

    /// Gives up the blocks in flight, newest first.
    pub fn recall(&mut self) -> impl Iterator<Item = Arc<Block>> {
        self.in_flight.drain(..).rev().map(|(block, _)| block)
    }
}
