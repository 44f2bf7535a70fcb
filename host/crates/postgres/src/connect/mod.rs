//! Reaching the server: settings, TLS, sessions, and what their failures mean.

mod failure;
mod session;
mod settings;
mod tls;
mod trust;
mod url;

pub use failure::failure;
pub use session::{APPLICATION, Session, get};
pub use settings::Settings;
