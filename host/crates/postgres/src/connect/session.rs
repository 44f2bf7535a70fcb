//! One read-only session, driven from a blocking thread.

use std::convert::Infallible;
use std::time::Duration;

use tailrace_model::{Error, ErrorKind, Result};
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};
use tokio_postgres::types::FromSql;
use tokio_postgres::{Client, Row};

use super::{Settings, failure};

/// The sessions' `application_name`, by which they know not to wait for each other.
pub const APPLICATION: &str = "tailrace reader";
/// How long a dropped session may take to say goodbye. The driver would first read an abandoned COPY to its end.
const FAREWELL: Duration = Duration::from_millis(200);

/// The settings are local, so that they hold behind a transaction pooler and don't outlive the session there. They fix
/// how values are spelled, and lift the timeouts that would cut a read which waits for the destination.
const BEGIN: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
    SET LOCAL TimeZone = 'UTC';
    SET LOCAL DateStyle = 'ISO, YMD';
    SET LOCAL IntervalStyle = 'iso_8601';
    SET LOCAL extra_float_digits = 3;
    SET LOCAL bytea_output = 'hex';
    SET LOCAL standard_conforming_strings = on;
    SET LOCAL statement_timeout = 0;
    SET LOCAL idle_in_transaction_session_timeout = 0;
    SET LOCAL lock_timeout = '1min';
    SET LOCAL jit = off";

pub struct Session {
    pub client: Client,
    runtime: Handle,
    _alive: oneshot::Sender<Infallible>,
}

impl Session {
    pub fn open(settings: &Settings) -> Result<Self> {
        let runtime = Handle::try_current().map_err(Error::bug)?;
        let connecting =
            async { timeout(settings.patience(), settings.config.connect(settings.tls.connector())).await };
        let connected = runtime.block_on(connecting).map_err(|_| {
            Error::new(ErrorKind::Retry, "PostgreSQL did not answer in time")
                .remedy("Check the host and port in `url`, and any firewall between.")
        });
        let connected = connected.and_then(|connected| connected.map_err(failure));
        let (client, connection) = connected.map_err(|error| error.within(&settings.address))?;
        let (alive, dropped) = oneshot::channel();
        runtime.spawn(async {
            tokio::select! {
                // Its error reaches whichever call is waiting.
                _ = connection => {}
                () = async { dropped.await.ok(); sleep(FAREWELL).await } => {}
            }
        });
        Ok(Self { client, runtime, _alive: alive })
    }

    /// Starts the transaction whose one snapshot every later statement reads.
    pub fn begin(&self) -> Result<()> {
        self.wait(self.client.batch_execute(BEGIN)).map_err(failure)
    }

    pub fn wait<T>(&self, work: impl Future<Output = T>) -> T {
        self.runtime.block_on(work)
    }

    pub fn rows(&self, query: &str) -> Result<Vec<Row>> {
        self.wait(self.client.query_typed(query, &[])).map_err(failure)
    }

    pub fn row(&self, query: &str) -> Result<Row> {
        self.rows(query)?.pop().ok_or_else(|| Error::bug("PostgreSQL answered with no row"))
    }

    /// Who is connected to what.
    pub fn summary(&self) -> Result<String> {
        let query =
            "SELECT format('PostgreSQL %s, as %s, %s TLS', split_part(current_setting('server_version'), ' ', 1),
            current_user, (SELECT CASE WHEN bool_or(ssl) THEN 'with' ELSE 'without' END
                FROM pg_catalog.pg_stat_ssl WHERE pid = pg_backend_pid()))";
        get(&self.row(query)?, 0)
    }
}

/// One value of a row.
pub fn get<'a, T: FromSql<'a>>(row: &'a Row, at: usize) -> Result<T> {
    row.try_get(at).map_err(|error| Error::bug(format!("PostgreSQL's answer can't be read: {error}")))
}
