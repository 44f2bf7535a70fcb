//! What a file's name tells: its format, whether it is data at all, what it was rotated from, and its place in order.

use tailrace_model::FileFormat;

use super::store::Entry;

/// Whether a file or folder is hidden, temporary, or the bookkeeping of the tool that wrote the data.
pub fn is_ignored(name: &str) -> bool {
    const TEMPORARY: [&str; 7] = ["tmp", "temp", "part", "partial", "crdownload", "swp", "inprogress"];
    const BOOKKEEPING: [&str; 6] =
        ["_SUCCESS", "_metadata", "_common_metadata", "_temporary", "_delta_log", "__MACOSX"];
    name.starts_with('.')
        || name.starts_with("~$")
        || name.ends_with('~')
        || has_extension(name, &TEMPORARY)
        || BOOKKEEPING.contains(&name)
}

/// Whether a name says that its file is compressed.
pub fn is_compressed(name: &str) -> bool {
    has_extension(name, &["gz", "gzip", "zst", "zstd"])
}

/// The format that a name's extension gives.
pub fn format_of(name: &str) -> Option<FileFormat> {
    let extensions: [(FileFormat, &[&str]); 3] = [
        (FileFormat::Json, &["ndjson", "jsonl", "json"]),
        (FileFormat::Csv, &["csv", "tsv", "tab", "psv"]),
        (FileFormat::Parquet, &["parquet", "pq"]),
    ];
    extensions.into_iter().find(|(_, any)| has_extension(unrotated(name), any)).map(|(format, _)| format)
}

/// Whether a folder's file of this name is data. A `format` setting narrows that, and admits names that don't tell.
pub fn is_data(name: &str, format: Option<FileFormat>) -> bool {
    match (format_of(name), format) {
        (Some(told), _) => format.is_none_or(|format| format == told),
        (None, Some(_)) => !unrotated(name).contains('.') || has_extension(unrotated(name), &["txt", "log", "dat"]),
        (None, None) => false,
    }
}

fn has_extension(name: &str, any: &[&str]) -> bool {
    name.rsplit_once('.').is_some_and(|(_, found)| any.iter().any(|extension| found.eq_ignore_ascii_case(extension)))
}

fn uncompressed(name: &str) -> &str {
    name.rsplit_once('.').filter(|_| is_compressed(name)).map_or(name, |(stem, _)| stem)
}

/// A name without what rotating and compressing add: `a.log` for `a.log.1`, `a.log-20260401.gz` and `a.log.gz`.
pub fn unrotated(name: &str) -> &str {
    let name = uncompressed(name);
    let base = name.trim_end_matches(|c: char| c.is_ascii_digit() || matches!(c, '.' | '-' | '_'));
    let (file, suffix) = (base.rsplit('/').next().unwrap_or(base), &name[base.len()..]);
    let follows_extension = suffix.starts_with('.') || (suffix.starts_with(['-', '_']) && file.contains('.'));
    if !file.is_empty() && follows_extension && suffix.ends_with(|c: char| c.is_ascii_digit()) { base } else { name }
}

/// Whether a name carries a rotation's number or date.
pub fn is_numbered(name: &str) -> bool {
    unrotated(name) != uncompressed(name)
}

/// Sorts `2.csv` before `10.csv`, and a log's rotations, oldest first, before the log.
pub fn sort(entries: &mut [Entry]) {
    entries.sort_by_cached_key(|Entry { name, stat, .. }| {
        (natural(unrotated(name)), if is_numbered(name) { stat.modified } else { i64::MAX }, name.clone())
    });
}

/// A key in which each number is led by its length.
fn natural(name: &str) -> Vec<u8> {
    let mut key = Vec::with_capacity(name.len() + 8);
    for run in name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
        let zeros = run.iter().take_while(|&&byte| byte == b'0').count();
        if run[0].is_ascii_digit() {
            key.extend([b'0', u8::try_from(run.len() - zeros).unwrap_or(u8::MAX)]);
        }
        key.extend_from_slice(&run[zeros..]);
    }
    key
}
