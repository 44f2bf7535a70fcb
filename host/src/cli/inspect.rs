//! The commands that look and don't deliver: `validate`, `check`, `preview` and `query`.

use serde_json::json;
use tailrace::model::count;
use tailrace::{Config, Engine, Problem, Result, Step, StepOutcome};

use crate::output::{Exit, Output, brief, cell};

const CELL_CHARS: usize = 100;

pub async fn validate(config: Config, out: &Output) -> Result<Exit> {
    let (pipelines, connections) = (config.pipelines.len() as u64, config.connections.len() as u64);
    let problems = Engine::validate(config, tailrace::host()).await;
    out.result(&json!({"valid": problems.is_empty(), "problems": problems}), || match Problem::refuse(&problems) {
        Ok(()) => {
            out.line(format!(
                "The config is valid: {}, {}.",
                count(pipelines, "pipeline"),
                count(connections, "connection")
            ));
        }
        Err(error) => out.explain(&error),
    })?;
    Ok(if problems.is_empty() { Exit::Done } else { Exit::Usage })
}

pub async fn check(engine: &Engine, name: Option<String>, out: &Output) -> Result<Exit> {
    let config = engine.config();
    let connections = match name {
        None => config.connections.keys().cloned().collect(),
        Some(name) => match (config.connection(&name), config.pipeline(&name)) {
            (Err(_), Ok(pipeline)) => pipeline.connections().map(String::from).collect(),
            (found, _) => vec![found.map(|_| name.clone())?],
        },
    };
    let (mut results, mut exit) = (Vec::new(), Exit::Done);
    for connection in connections {
        out.line(&connection);
        let steps = engine.check(&connection, |step| show_step(step, out)).await?;
        let passed = steps.iter().all(|step| matches!(step.outcome, StepOutcome::Passed { .. }));
        exit = exit.max(if passed { Exit::Done } else { Exit::Failed });
        results.push(json!({"connection": connection, "passed": passed, "steps": steps}));
    }
    out.result(&results, || ()).map(|_| exit)
}

fn show_step(Step { name, outcome }: &Step, out: &Output) {
    match outcome {
        StepOutcome::Passed { found } => out.line(format!("  ok       {name}: {found}")),
        StepOutcome::Skipped => out.line(format!("  skipped  {name}")),
        StepOutcome::Failed { error } => {
            out.line(format!("  FAILED   {name}: {error}"));
            error.remedy.lines().for_each(|line| out.line(format!("           {line}")));
        }
    }
}

pub async fn preview(engine: &Engine, pipeline: &str, rows: usize, out: &Output) -> Result<Exit> {
    let preview = engine.preview(pipeline, rows).await?;
    out.result(&preview, || {
        match &preview.files[..] {
            [] => out.line("No file matches the source."),
            [only] => out.line(format!("Read from {only}")),
            [first, rest @ ..] => {
                out.line(format!("Read from {first} on, with {} after it", count(rest.len() as u64, "file")))
            }
        }
        out.line("");
        let fields = preview.fields.iter().map(|field| {
            let target = field.target.clone().unwrap_or_else(|| "(left out)".into());
            vec![field.field.clone(), target, brief(field.example.as_deref().unwrap_or_default(), CELL_CHARS)]
        });
        out.table(&["FIELD", "GOES TO", "EXAMPLE"], fields);
        out.line("");
        let row = |row: &Vec<_>| row.iter().map(|value| brief(&cell(value), CELL_CHARS)).collect();
        out.table(&preview.columns, preview.rows.iter().map(row));
        if preview.filtered > 0 {
            out.line(format!("The event filter would leave out {} among these.", count(preview.filtered, "row")));
        }
        for reject in &preview.rejects {
            out.line(format!("Would be set aside: {}: {}", reject.place(), reject.reason));
        }
        preview.notices.iter().for_each(|notice| out.note(format!("warning: {notice}")));
    })
}

pub async fn query(engine: &Engine, connection: &str, sql: &str, out: &Output) -> Result<Exit> {
    let result = engine.query(connection, sql).await?;
    out.result(&result, || match &result.columns[..] {
        [] => out.line("Done."),
        columns => out.table(columns, result.rows.iter().map(|row| row.iter().map(cell).collect())),
    })
}
