//! Putting the config's names and queries into SQL safely.

use tailrace_model::{Error, Result, printable};

pub fn quote(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// Quotes `name` or `schema.name`. Case is kept, and a part that holds a dot comes in double quotes.
pub fn table(name: &str) -> Result<String> {
    let mut parts = vec![String::new()];
    let mut chars = name.chars().peekable();
    let mut quoted = false;
    while let Some(c) = chars.next() {
        match c {
            '"' if !(quoted && chars.next_if_eq(&'"').is_some()) => quoted = !quoted,
            '.' if !quoted => parts.push(String::new()),
            _ => parts.last_mut().into_iter().for_each(|part| part.push(c)),
        }
    }
    if quoted || parts.len() > 2 || parts.iter().any(|part| part.is_empty() || part.contains('\0')) {
        return Err(Error::config(format!("`{}` is not a table's name", printable(name)))
            .remedy("Write `name` or `schema.name`, with double quotes around a part that holds a dot."));
    }
    Ok(parts.iter().map(|part| quote(part)).collect::<Vec<_>>().join("."))
}

/// Puts one statement in parentheses that it can't leave, without the semicolons and comments at its end.
pub fn subquery(query: &str) -> Result<String> {
    let fault = |what| Error::config(format!("`query` {what}")).remedy("Give one whole SELECT statement.");
    let (mut rest, mut end, mut depth, mut ended) = (query, 0, 0_usize, false);
    while !rest.is_empty() {
        let length = token_length(rest).ok_or_else(|| fault("has a quote or comment that never closes"))?;
        let token;
        (token, rest) = rest.split_at(length);
        match token {
            _ if token.contains('\0') => return Err(fault("holds a NUL character")),
            _ if token.trim().is_empty() || token.starts_with("--") || token.starts_with("/*") => continue,
            ";" => {
                ended = true;
                continue;
            }
            _ if ended => return Err(fault("has more than one statement")),
            "(" => depth += 1,
            ")" => depth = depth.checked_sub(1).ok_or_else(|| fault("closes a parenthesis that it never opened"))?,
            _ => {}
        }
        end = query.len() - rest.len();
    }
    match (end, depth) {
        (0, _) => Err(fault("is empty")),
        (_, 0) => Ok(format!("({})", &query[..end])),
        _ => Err(fault("has a parenthesis that never closes")),
    }
}

/// The length of the comment, quoted text, word or sign that a text starts with; `None` if it never closes.
fn token_length(text: &str) -> Option<usize> {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_' || !c.is_ascii();
    match text.as_bytes() {
        [b'-', b'-', ..] => Some(text.find(['\n', '\r']).unwrap_or(text.len())),
        [b'/', b'*', ..] => comment_length(text.as_bytes()),
        [b'e' | b'E', b'\'', ..] => escaped_length(text.as_bytes()),
        [quote @ (b'\'' | b'"'), ..] => Some(text[1..].find(char::from(*quote))? + 2),
        [b'$', ..] => match text[1..].trim_start_matches(is_word).strip_prefix('$') {
            Some(body) => {
                let tag = &text[..text.len() - body.len()];
                Some(body.find(tag)? + 2 * tag.len())
            }
            None => Some(1),
        },
        _ if text.starts_with(is_word) => Some(text.find(|c| !is_word(c) && c != '$').unwrap_or(text.len())),
        _ => Some(1),
    }
}

fn comment_length(text: &[u8]) -> Option<usize> {
    let (mut at, mut depth) = (2, 1);
    while depth > 0 {
        (at, depth) = match text.get(at..at + 2)? {
            b"/*" => (at + 2, depth + 1),
            b"*/" => (at + 2, depth - 1),
            _ => (at + 1, depth),
        };
    }
    Some(at)
}

fn escaped_length(text: &[u8]) -> Option<usize> {
    let mut at = 2;
    loop {
        at += match text.get(at..)? {
            [b'\\', ..] | [b'\'', b'\'', ..] => 2,
            [b'\'', ..] => return Some(at + 1),
            _ => 1,
        };
    }
}
