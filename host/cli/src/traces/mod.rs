//! Traces, sent with OTLP over HTTP.
//!
//! Only spans leave, never log lines, and a span's fields are names and fixed words. So no secret can, and no text of
//! a plugin's or the API server's.

mod export;
mod protobuf;
mod record;
mod settings;

pub use self::{export::Exporter, record::Recorder};

/// `None` unless the flag or the environment names an endpoint.
pub fn start(endpoint: Option<&str>, identity: &str) -> anyhow::Result<Option<(Recorder, Exporter)>> {
    let Some(settings) = settings::Settings::read(endpoint, identity)? else { return Ok(None) };
    let exporter = Exporter::start(settings)?;
    Ok(Some((Recorder(exporter.clone()), exporter)))
}
