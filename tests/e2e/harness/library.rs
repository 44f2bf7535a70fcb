//! Driving the library on a clock that the test sets.

use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use tailrace::model::Run;
use tailrace::{Config, Engine, Host, Keys, Outcome, Service};

use super::Project;
use super::project::cache;

#[derive(Clone)]
pub struct Clock(Arc<Mutex<Timestamp>>);

impl Clock {
    pub fn at(time: &str) -> Self {
        Self(Arc::new(Mutex::new(time.parse().unwrap())))
    }

    pub fn now(&self) -> Timestamp {
        *self.0.lock().unwrap()
    }

    pub fn set(&self, time: Timestamp) {
        *self.0.lock().unwrap() = time;
    }

    pub fn engine(&self, project: &Project) -> Engine {
        let clock = self.clone();
        let host = Host {
            clock: Arc::new(move || clock.now()),
            cache: Some(cache()),
            keys: Keys::default(),
            ..tailrace::host()
        };
        Engine::new(project.config(), host).unwrap()
    }

    /// Lets the service do all that is due at this instant, and returns the runs.
    pub async fn settle(&self, service: &mut Service) -> Vec<Run> {
        let mut runs = Vec::new();
        loop {
            service.step().await.unwrap();
            match service.ended().await.map(Result::unwrap) {
                Some(Outcome::Ran(run)) => runs.push(*run),
                Some(skipped) => panic!("{skipped:?}"),
                None => return runs,
            }
        }
    }
}

impl Project {
    pub fn config(&self) -> Config {
        Config::read(&self.path("tailrace.toml")).unwrap()
    }
}
