//! Webhook alerts. One message tells of every pipeline whose condition has changed since it was last announced.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;
use tailrace_model::{Announcement, Condition, Error, ErrorKind, Result, Standing, count, printable};

use crate::Engine;
use crate::config::{Alerts, Pipeline};
use crate::schedule::later;

/// How many runs in a row may meet a passing fault before anyone is told.
const TOLERATED: u32 = 2;
/// How long a pipeline that has recovered must wait to raise another alarm, so that flapping is not a flood.
const DAMPING: Duration = Duration::from_secs(1800);
const REMINDER: Duration = Duration::from_secs(86_400);
/// The most pipelines that one message spells out.
const LINES: usize = 15;
const LINE_CHARS: usize = 600;

/// Something to say.
pub(crate) struct News {
    /// The pipeline that it is about, and its condition.
    pub subject: Option<(String, Condition)>,
    pub text: String,
}

impl Engine {
    /// Sends whatever alert is owed about failures and recoveries, as after runs that no scheduler started.
    pub async fn alert(&self) -> Result<()> {
        let Some(alerts) = &self.config.alerts else { return Ok(()) };
        let standings = self.store().await?.standings(0).await?;
        let about = |(_, name, standing): &(_, String, _)| {
            alerts.news(self.config.pipeline(name).ok()?, standing, self.now(), false)
        };
        self.announce(standings.iter().filter_map(about).collect()).await
    }

    /// Posts news, and only then marks it as told, so that a failed post is tried again.
    pub(crate) async fn announce(&self, news: Vec<News>) -> Result<()> {
        let Some(alerts) = self.config.alerts.as_ref().filter(|_| !news.is_empty()) else { return Ok(()) };
        let mut lines: Vec<String> = news.iter().take(LINES).map(|news| escape(&news.text)).collect();
        if news.len() > LINES {
            lines.push(format!("…and {}. See `tailrace status`.", count((news.len() - LINES) as u64, "more pipeline")));
        }
        let subjects: Vec<_> = news.into_iter().filter_map(|news| news.subject).collect();
        let pipelines = subjects.iter().map(|(name, condition)| json!({"name": name, "condition": condition}));
        let body = json!({"text": lines.join("\n"), "mrkdwn": false, "unfurl_links": false, "pipelines": pipelines.collect::<Vec<_>>()});
        let post = async { self.sandbox().await?.post_json(&self.reveal(&alerts.webhook).await?, &body).await };
        match post.await.map_err(|error| error.within("the alert can't be sent"))? {
            200..300 => {}
            status => return Err(Error::new(ErrorKind::Retry, format!("the alert's webhook answered HTTP {status}"))),
        }
        let (at, told) = (self.now(), subjects.iter().cloned().collect::<std::collections::HashMap<_, _>>());
        let mark = move |name: &str, standing: &mut Standing| {
            standing.announced = told.get(name).map(|&condition| Announcement { condition, at });
            Ok(())
        };
        self.store().await?.amend(subjects.into_iter().map(|(name, _)| name).collect(), at, mark).await.map(drop)
    }
}

impl Alerts {
    /// What there is to say of a pipeline. Only a scheduler can tell that one is late.
    pub(crate) fn news(
        &self,
        pipeline: &Pipeline,
        standing: &Standing,
        now: Timestamp,
        scheduled: bool,
    ) -> Option<News> {
        let name = &pipeline.name;
        let overdue = pipeline.schedule.unserved(standing, now).filter(|&due| later(due, self.late_after) < now);
        let overdue = overdue.filter(|_| scheduled && standing.active_backfill().is_none());
        let (condition, text) = match (&standing.failure, overdue) {
            _ if !standing.is_live() => return None,
            (Some(failure), _) if failure.error.kind != ErrorKind::Retry || failure.count > TOLERATED => {
                let Error { kind, message, remedy, .. } = &failure.error;
                let outlook = if kind.needs_person() { "needs a person" } else { "will keep trying" };
                (Condition::Failing, format!("{name} is failing, and {outlook}: {message}. {remedy}"))
            }
            (_, Some(due)) => (Condition::Late, format!("{name} is late: it was due at {}", due.strftime("%F %R UTC"))),
            (Some(_), None) => return None,
            (None, None) => (Condition::Well, format!("{name} has recovered")),
        };
        let is_news = match standing.announced {
            None => condition != Condition::Well,
            Some(last) => match (last.condition, condition) {
                (Condition::Well, Condition::Well) => false,
                (Condition::Well, _) => later(last.at, DAMPING) <= now,
                (_, Condition::Well) | (Condition::Late, Condition::Failing) => true,
                _ => later(last.at, REMINDER) <= now,
            },
        };
        is_news
            .then(|| News { subject: Some((name.clone(), condition)), text: format!("Tailrace: {}", text.trim_end()) })
    }
}

/// Slack reads `<!channel>` and links from these three characters, and an error may quote a user's row.
fn escape(text: &str) -> String {
    let line: String = printable(text).chars().take(LINE_CHARS).collect();
    line.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
