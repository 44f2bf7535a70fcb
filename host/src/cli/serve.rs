//! `serve`: the scheduler, its endpoints and the process's signals.

use std::path::Path;
use std::time::Duration;

use tailrace::model::count;
use tailrace::{Engine, Error, Result, Service, Signal};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{mpsc, watch};

use crate::args;
use crate::output::Exit;

pub async fn serve(engine: Engine, config: &Path, arguments: args::Serve) -> Result<Exit> {
    let (sender, signals) = mpsc::channel(8);
    for (kind, meaning) in [
        (SignalKind::hangup(), Signal::Reload),
        (SignalKind::terminate(), Signal::Shutdown),
        (SignalKind::interrupt(), Signal::Shutdown),
    ] {
        let (mut received, sender) = (signal(kind).map_err(Error::system)?, sender.clone());
        tokio::spawn(async move { while received.recv().await.is_some() && sender.send(meaning).await.is_ok() {} });
    }
    let pipelines = count(engine.config().pipelines.len() as u64, "pipeline");
    let service = Service::start(engine).await?;
    let listener = TcpListener::bind(&arguments.listen).await.map_err(|error| {
        Error::config(format!("{} can't be listened on: {error}", arguments.listen))
            .remedy("Give another address, such as --listen 127.0.0.1:7421.")
    })?;
    let address = listener.local_addr().map_err(Error::system)?;
    tracing::info!(%address, "serving {pipelines}, with health and metrics at http://{address}");

    let (view, watched) = watch::channel(service.view());
    tokio::select! {
        () = service.serve(config, signals, view, Duration::from_secs(arguments.grace)) => tracing::info!("stopped"),
        ended = tailrace::server::serve(listener, watched) => ended.map_err(Error::system)?,
    }
    Ok(Exit::Done)
}
