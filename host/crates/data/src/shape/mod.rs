//! Shaping: one set of rules turns the records of every source and format into a table's rows.

mod batch;
mod binding;
mod properties;
mod rules;
mod scalar;
mod shaper;
mod value;

pub use batch::{Batch, Values};
pub use binding::Binding;
pub use rules::{Fit, Origin, Rules};
pub use shaper::{Record, Shaper, Verdict};
pub use value::{Field, Value, excerpt};
