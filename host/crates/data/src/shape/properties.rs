//! Writes JSON columns: their own value, less excluded keys, plus the fields that have no column.

use std::collections::HashSet;

use tailrace_model::Changes;

use super::rules::Rules;
use super::value::{Field, Value};
use crate::json::{Kind, Scanner, is_plain_number, write_instant, write_number, write_string};
use crate::time::Instant;

/// Writes one JSON value.
pub struct JsonWriter<'a> {
    pub rules: &'a Rules,
    pub scanner: &'a mut Scanner,
    pub out: &'a mut Vec<u8>,
    pub changes: &'a mut Changes,
}

impl JsonWriter<'_> {
    /// Appends a column's value and says whether it has one. Fails with words that follow the value.
    pub fn column<'f>(&mut self, value: &Value, extras: impl Iterator<Item = &'f Field<'f>>) -> Result<bool, String> {
        let mut extras = extras.peekable();
        let has_extras = extras.peek().is_some();
        if let Value::Json(fragment) = value
            && !has_extras
            && self.rules.properties.exclude.is_empty()
        {
            fragment.write(self.out, self.changes);
            return Ok(true);
        }
        let text = value.text().filter(|text| !text.trim().is_empty());
        let text = text.as_deref().unwrap_or("null");
        let datetimes = self.rules.datetimes();
        match self.scanner.whole(text, datetimes, datetimes.0.is_none()).map_err(|fault| format!("is {fault}"))? {
            Kind::Null if !has_extras => return Ok(false),
            Kind::Null | Kind::Object => self.open_object(text, true),
            _ if has_extras => return Err("is not an object, so the row's other fields can't be added to it".into()),
            _ => {
                self.scanner.root(text).write(self.out, self.changes);
                return Ok(true);
            }
        }
        if has_extras {
            let own: HashSet<_> = self.scanner.members().iter().map(|member| member.name(text, &mut 0)).collect();
            for field in extras {
                if own.contains(&field.name) {
                    self.changes.duplicate_keys += 1;
                } else {
                    self.extra(field);
                }
            }
        }
        self.close_object();
        Ok(true)
    }

    /// Appends the start of the scanned object, with a comma after each member.
    fn open_object(&mut self, text: &str, outermost: bool) {
        self.changes.duplicate_keys += self.scanner.duplicates();
        self.out.push(b'{');
        for member in self.scanner.members() {
            if !(outermost && self.rules.properties.exclude.contains(&*member.name(text, &mut 0))) {
                self.scanner.pair_of(member, text).write(self.out, self.changes);
                self.out.push(b',');
            }
        }
    }

    fn close_object(&mut self) {
        self.out.pop_if(|last| *last == b',');
        self.out.push(b'}');
    }

    fn extra(&mut self, field: &Field) {
        write_string(&field.name, self.out);
        self.out.push(b':');
        let converts = self.rules.datetimes().covers(&field.name);
        match &field.value {
            Value::Absent | Value::Null => self.out.extend_from_slice(b"null"),
            Value::Bool(truth) => self.out.extend_from_slice(if *truth { b"true" } else { b"false" }),
            Value::Integer(integer) => self.out.extend_from_slice(itoa::Buffer::new().format(*integer).as_bytes()),
            Value::Number(number) => write_number(number, self.out, self.changes),
            Value::Json(fragment) => fragment.write(self.out, self.changes),
            Value::JsonText(text) => self.json_or_string(text, converts),
            Value::Cell(text) => self.cell(text, converts),
            Value::String(_) | Value::Time(_) => self.string(&field.value.text().unwrap_or_default(), converts),
        }
        self.out.push(b',');
    }

    /// Types a cell only where that can't damage it.
    fn cell(&mut self, text: &str, converts: bool) {
        match text {
            _ if is_plain_number(text) => self.out.extend_from_slice(text.as_bytes()),
            "true" | "True" | "TRUE" => self.out.extend_from_slice(b"true"),
            "false" | "False" | "FALSE" => self.out.extend_from_slice(b"false"),
            _ if text.starts_with(['{', '[']) => self.json_or_string(text, converts),
            _ => self.string(text, converts),
        }
    }

    fn json_or_string(&mut self, text: &str, converts: bool) {
        match self.scanner.whole(text, self.rules.datetimes(), converts) {
            Ok(Kind::Object) => {
                self.open_object(text, false);
                self.close_object();
            }
            Ok(_) => self.scanner.root(text).write(self.out, self.changes),
            Err(_) => write_string(text, self.out),
        }
    }

    fn string(&mut self, text: &str, converts: bool) {
        match Instant::from_rfc3339(text.as_bytes()).filter(|_| converts) {
            Some(instant) => write_instant(instant, self.out),
            None => write_string(text, self.out),
        }
    }
}
