//! Retries and alerts, on a clock that the test sets.

use std::sync::atomic::Ordering::Relaxed;

use jiff::SignedDuration;
use serde_json::json;
use tailrace::Service;
use tailrace::model::{Run, RunStatus};
use tokio::runtime::Runtime;

use crate::harness::{Clock, Kind, Project, Webhook, events};

struct Watched {
    service: Service,
    clock: Clock,
    webhook: Webhook,
    runtime: Runtime,
}

impl Watched {
    fn new(project: &Project) -> Self {
        let (clock, webhook, runtime) = (Clock::at("2027-06-01T00:00:00Z"), Webhook::new(), Runtime::new().unwrap());
        project.configure(&webhook.config);
        Self { service: runtime.block_on(Service::start(clock.engine(project))).unwrap(), clock, webhook, runtime }
    }

    /// Lets this many minutes pass, one by one, and returns the runs.
    fn pass(&mut self, minutes: u32) -> Vec<Run> {
        let mut runs = Vec::new();
        for _ in 0..minutes {
            runs.extend(self.runtime.block_on(self.clock.settle(&mut self.service)));
            self.service.alert(None).map(|alert| self.runtime.block_on(alert));
            self.clock.set(self.clock.now() + SignedDuration::from_mins(1));
        }
        runs
    }
}

#[test]
fn a_permission_fault_is_announced_once_and_heals_by_itself() {
    let project = Project::with(Kind::BigQuery, "events", "schedule = { every = \"24h\" }");
    let mut watched = Watched::new(&project);
    project.add(events(0..2));
    project.bigquery().set(json!({"deny": ["bigquery.jobs.create"]}));
    assert!((5..=12).contains(&watched.pass(60).len()));
    let told = watched.webhook.texts();
    assert!(told.len() == 1 && told[0].contains("needs a person") && told[0].contains("Job User"), "{told:?}");
    project.bigquery().set(json!({"deny": []}));
    assert_eq!(watched.pass(60).iter().map(|run| run.status).collect::<Vec<_>>(), [RunStatus::Succeeded]);
    assert_eq!(watched.webhook.texts(), ["Tailrace: events has recovered"]);
    project.assert_events(0..2);
}

#[test]
fn a_quota_is_waited_out_with_the_cursor_held() {
    let project = Project::with(Kind::BigQuery, "events", "schedule = { every = \"1m\" }");
    let mut watched = Watched::new(&project);
    project.add(events(0..2));
    project.bigquery().set(json!({"load_quota": 0}));
    assert!((3..=4).contains(&watched.pass(60).len()));
    assert!(watched.webhook.texts().concat().contains("will keep trying"));
    project.bigquery().set(json!({"load_quota": 1500}));
    watched.pass(90);
    project.assert_events(0..2);
}

#[test]
fn one_passing_fault_raises_no_alarm() {
    let project = Project::events(Kind::BigQuery);
    let mut watched = Watched::new(&project);
    project.add(events(0..2));
    project.bigquery().fault(json!({"on": "upload.finish", "do": "fail_job"}));
    assert_eq!(
        watched.pass(5).iter().map(|run| run.status).collect::<Vec<_>>(),
        [RunStatus::Failed, RunStatus::Succeeded]
    );
    assert_eq!(watched.webhook.texts(), [""; 0]);
}

#[test]
fn many_failures_make_one_message_which_is_tried_until_it_is_taken() {
    let pipeline = |number| {
        format!(
            "[pipelines.p{number}]\nkind = \"events\"\nsource = {{ files = \"data\" }}\ndestination = \"warehouse\"\n"
        )
    };
    let project = Project::new(Kind::Sqlite, &(0..20).map(pipeline).collect::<String>());
    project.add("{\"time\":\"<!channel>\",\"event\":\"e\"}\n");
    let mut watched = Watched::new(&project);
    watched.webhook.status.store(500, Relaxed);
    watched.pass(2);
    assert_eq!(watched.webhook.texts().len(), 2);
    watched.webhook.status.store(200, Relaxed);
    watched.pass(130);
    let told = watched.webhook.texts();
    assert!(
        told.len() == 1 && told[0].contains("and 5 more pipelines") && told[0].contains("&lt;!channel&gt;"),
        "{told:?}"
    );
}

#[test]
fn a_pipeline_that_cannot_get_its_turn_is_announced_as_late() {
    let project = Project::events(Kind::Sqlite);
    let mut watched = Watched::new(&project);
    watched.pass(1);
    watched.clock.set(watched.clock.now() + SignedDuration::from_mins(125));
    // The run is started, and has not been seen to end.
    watched.runtime.block_on(watched.service.step()).unwrap();
    watched.runtime.block_on(watched.service.alert(None).unwrap()).unwrap();
    assert_eq!(watched.webhook.texts(), ["Tailrace: events is late: it was due at 2027-06-01 01:00 UTC"]);
    watched.pass(3);
    assert_eq!(watched.webhook.texts(), ["Tailrace: events has recovered"]);
}

#[test]
fn run_sends_alerts_too_and_flapping_is_no_flood() {
    let (project, webhook) = (Project::events(Kind::Sqlite), Webhook::new());
    project.configure(&webhook.config);
    project.add(events(0..2));
    project.run();
    for _ in 0..3 {
        project.write("data/rows.ndjson", events(2..4));
        assert!(!project.tailrace("run").exits(1).text().contains("hook-secret"));
        project.write("data/rows.ndjson", events(0..2));
        project.run();
    }
    let told = webhook.texts();
    assert!(told.len() == 2 && told[0].contains("is failing") && told[1].contains("recovered"), "{told:?}");
}
