//! A record's fields, in the one form that every format is decoded to.

use std::borrow::Cow;

use crate::json::{DatetimeKeys, Fragment, Kind, Member, Scanner, unescape};
use crate::time::WallClock;

/// A named value of a record.
#[derive(Clone, Debug)]
pub struct Field<'a> {
    pub name: Cow<'a, str>,
    pub value: Value<'a>,
}

/// A source's value, before it is fitted to a column.
#[derive(Clone, Debug)]
pub enum Value<'a> {
    /// No value, as in an empty cell.
    Absent,
    /// JSON's `null`.
    Null,
    Bool(bool),
    Integer(i64),
    /// A number as JSON spells it, or `NaN` or `Infinity`.
    Number(Cow<'a, str>),
    /// Text that the source says is text.
    String(Cow<'a, str>),
    /// Text from a source that has no types.
    Cell(Cow<'a, str>),
    /// An object or array that has been scanned.
    Json(Fragment<'a>),
    /// Text that the source says is JSON.
    JsonText(Cow<'a, str>),
    Time(WallClock),
}

impl<'a> Value<'a> {
    /// A member's value. Adds the lone surrogates that it replaced to `broken`.
    #[inline]
    pub fn of_member(scanner: &'a Scanner, member: &Member, text: &'a str, broken: &mut u64) -> Self {
        let fragment = scanner.value_of(member, text);
        match member.kind {
            Kind::Null => Self::Null,
            Kind::Bool(truth) => Self::Bool(truth),
            Kind::Number => Self::Number(fragment.raw().into()),
            Kind::String { escaped } => {
                let raw = fragment.raw();
                let inside = &raw[1..raw.len() - 1];
                Self::String(if escaped { unescape(inside, broken).into() } else { inside.into() })
            }
            Kind::Object | Kind::Array => Self::Json(fragment),
        }
    }

    /// The value as text; `None` if there is no value.
    #[inline]
    pub fn text(&self) -> Option<Cow<'_, str>> {
        Some(match self {
            Self::Absent | Self::Null => return None,
            Self::Number(text) | Self::String(text) | Self::Cell(text) | Self::JsonText(text) => Cow::Borrowed(text),
            Self::Json(fragment) => fragment.raw().into(),
            Self::Bool(truth) => truth.to_string().into(),
            Self::Integer(integer) => integer.to_string().into(),
            Self::Time(WallClock { time, offset: Some(_) }) => format!("{time}Z").into(),
            Self::Time(WallClock { time, offset: None }) => time.to_string().replace('T', " ").into(),
        })
    }

    /// What lies at a dotted path inside this value, if it is JSON or holds JSON as text.
    pub fn descend(&self, path: &str, broken: &mut u64) -> Value<'static> {
        let mut scanner = Scanner::default();
        let Some(text) = self.text().filter(|text| scanner.whole(text, DatetimeKeys(None), false).is_ok()) else {
            return Value::Absent;
        };
        let found = scanner.members().iter().filter_map(|member| {
            let rest = path.strip_prefix(&*member.name(&text, &mut 0))?;
            (rest.is_empty() || rest.starts_with('.')).then_some((member, rest))
        });
        // A key may itself hold dots, so the longest one is meant.
        let Some((member, rest)) = found.min_by_key(|(_, rest)| rest.len()) else { return Value::Absent };
        match (Value::of_member(&scanner, member, &text, broken), rest.strip_prefix('.')) {
            (value, Some(rest)) => value.descend(rest, broken),
            (Value::Bool(truth), _) => Value::Bool(truth),
            (Value::Number(number), _) => Value::Number(number.into_owned().into()),
            (Value::String(string), _) => Value::String(string.into_owned().into()),
            (Value::Json(fragment), _) => Value::JsonText(fragment.raw().to_owned().into()),
            _ => Value::Null,
        }
    }
}

/// The start of a text, short enough for a message.
pub fn excerpt(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((cut, _)) => format!("{}…", &text[..cut]),
        None => text.into(),
    }
}
