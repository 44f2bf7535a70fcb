//! Tailrace's HTTP endpoints: health, readiness and metrics.

mod metrics;

use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use tailrace_engine::View;
use tokio::net::TcpListener;
use tokio::sync::watch;

/// Longer than a step can wait for a locked state, or for a new connector to compile.
const STALL: Duration = Duration::from_secs(180);

type Watched = State<watch::Receiver<View>>;

/// Answers requests about a service until the future is dropped.
pub async fn serve(listener: TcpListener, view: watch::Receiver<View>) -> std::io::Result<()> {
    let routes =
        Router::new().route("/healthz", get(health)).route("/readyz", get(readiness)).route("/metrics", get(metrics));
    axum::serve(listener, routes.with_state(view)).await
}

/// Whether restarting the process would help. A failing pipeline is no reason to.
async fn health(State(view): Watched) -> Response {
    let view = view.borrow();
    verdict((!view.closing && view.stepped_at.elapsed() > STALL).then_some("the scheduler has stalled"))
}

/// The reasons are fixed words, since these routes ask for no token.
async fn readiness(State(view): Watched) -> Response {
    let view = view.borrow();
    verdict(view.closing.then_some("shutting down").or(view.fault.as_ref().map(|_| "the state can't be used")))
}

fn verdict(fault: Option<&str>) -> Response {
    match fault {
        None => "ok\n".into_response(),
        Some(reason) => (StatusCode::SERVICE_UNAVAILABLE, format!("{reason}\n")).into_response(),
    }
}

async fn metrics(State(view): Watched) -> Response {
    let view = view.borrow().clone();
    match view.engine.standings().await {
        Ok(standings) => {
            let text = metrics::render(&view, &standings, view.engine.now());
            ([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text).into_response()
        }
        Err(_) => verdict(Some("the state can't be used")),
    }
}
