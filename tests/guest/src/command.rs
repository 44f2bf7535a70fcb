//! The verbs.

use std::hint::black_box;

use serde_json::{Value as Json, json};

use crate::bindings::tailrace::connector::http::{self, Exchange};
use crate::bindings::tailrace::connector::rows::{Chunk, RowStream};
use crate::bindings::tailrace::connector::types::{Error, ErrorKind, Value};
use crate::bindings::tailrace::connector::{log, sleep, sqlite};
use crate::{Result, items, number, request, text};

/// What lasts from one command to the next.
#[derive(Default)]
pub struct State {
    pub config: Json,
    pub last: Json,
    pub rows: Option<RowStream>,
    pub chunks: Vec<Chunk>,
    pub exchanges: Vec<Exchange>,
}

impl State {
    pub fn run(&mut self, command: &Json) -> Result<Json> {
        let (first, second) = (&command[1], &command[2]);
        match text(&command[0]).as_str() {
            "all" => return items(command)[1..].iter().map(|command| self.run(command)).collect(),
            "try" => return Ok(self.run(first).unwrap_or_else(|error| json!({"error": error.message}))),
            "repeat" => (0..number(first)).try_for_each(|_| self.run(second).map(drop))?,
            "config" => return Ok(self.config.clone()),
            "last" => return Ok(self.last.clone()),

            "fail" => {
                let (message, remedy) = (text(first), text(second));
                return Err(Error { kind: ErrorKind::Quota, message, remedy, retry_after_ms: Some(1500) });
            }
            "panic" => panic!("{}", text(first)),
            "spin" => loop {
                black_box(());
            },
            "recurse" => return Ok(recurse(0).into()),
            "allocate" => drop(black_box(Vec::<u8>::with_capacity(number(first) as usize))),
            "sleep" => sleep::sleep(number(first)),
            "log" => log::write(log::Level::Info, &text(first)),

            "print" => println!("{}", text(first)),
            "read_file" => return Ok(std::fs::read(text(first)).is_ok().into()),
            "connect" => return Ok(std::net::TcpStream::connect(text(first)).is_ok().into()),
            "environment" => return Ok((std::env::vars_os().count() + std::env::args_os().count()).into()),

            "columns" => return Ok(self.rows().columns().into_iter().map(|column| column.name).collect()),
            "next" => {
                let Some(chunk) = self.rows().next()? else { return Ok(Json::Null) };
                let facts = json!([chunk.size(), chunk.is_last()]);
                self.chunks.push(chunk);
                return Ok(facts);
            }
            "read" => return Ok(String::from_utf8_lossy(&self.chunks[0].read(number(first), number(second))).into()),
            "drop_chunks" => self.chunks.clear(),
            "drop" => (self.chunks, self.exchanges) = Default::default(),

            "send" => return request::wait(request::start(first, &self.chunks)?),
            "start" => self.exchanges.push(request::start(first, &self.chunks)?),
            "wait" => return self.exchanges.drain(..).map(request::wait).collect(),
            "authenticate" => http::authenticate(&text(first))?,

            "sql" => {
                let parameters: Vec<Value> = items(second).iter().map(parameter).collect();
                let rows = sqlite::execute(&text(first), &parameters)?.rows;
                return Ok(rows.into_iter().map(|row| row.into_iter().map(cell).collect::<Json>()).collect());
            }
            "sql_chunk" => return Ok(sqlite::execute_chunk(&text(first), &self.chunks.remove(0))?.into()),
            verb => panic!("no verb is called {verb}"),
        }
        Ok(Json::Null)
    }

    fn rows(&self) -> &RowStream {
        self.rows.as_ref().expect("the test gave rows")
    }
}

fn recurse(depth: u64) -> u64 {
    if black_box(depth) == u64::MAX { 0 } else { black_box(recurse(depth + 1)) + 1 }
}

fn parameter(value: &Json) -> Value {
    match value {
        Json::Null => Value::Null,
        Json::Bool(value) => Value::Boolean(*value),
        Json::Number(value) => value.as_i64().map_or(Value::Real(value.as_f64().unwrap_or_default()), Value::Integer),
        other => Value::Text(text(other)),
    }
}

fn cell(value: Value) -> Json {
    match value {
        Value::Null => Json::Null,
        Value::Boolean(value) => value.into(),
        Value::Integer(value) => value.into(),
        Value::Real(value) => value.into(),
        Value::Text(value) => value.into(),
    }
}
