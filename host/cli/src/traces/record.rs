//! Turns `tracing`'s spans into OTLP's.

use std::{collections::BTreeMap, fmt::Debug, time::SystemTime};

use tracing::{
    Subscriber,
    field::{Field, Visit},
    span::{Attributes, Id, Record},
};
use tracing_subscriber::{Layer, layer::Context, registry::LookupSpan};

use super::Exporter;

pub struct Recorder(pub(super) Exporter);

pub struct Span {
    pub trace: u128,
    pub id: u64,
    pub parent: Option<u64>,
    pub name: &'static str,
    pub began: SystemTime,
    pub ended: SystemTime,
    pub attributes: BTreeMap<&'static str, String>,
    /// Set by a field of this name.
    pub failed: bool,
}

impl Visit for Span {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.attributes.insert(field.name(), value.to_owned());
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        if field.name() == "failed" { self.failed = value } else { self.record_debug(field, &value) }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Recorder {
    fn on_new_span(&self, fields: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        let Some(this) = context.span(id) else { return };
        let parent = this.parent().and_then(|parent| parent.extensions().get::<Span>().map(|it| (it.trace, it.id)));
        let mut span = Span {
            trace: parent.map_or_else(|| fastrand::u128(1..), |(trace, _)| trace),
            id: fastrand::u64(1..),
            parent: parent.map(|(_, id)| id),
            name: this.name(),
            began: SystemTime::now(),
            ended: SystemTime::UNIX_EPOCH,
            attributes: BTreeMap::new(),
            failed: false,
        };
        fields.record(&mut span);
        this.extensions_mut().insert(span);
    }

    fn on_record(&self, id: &Id, fields: &Record<'_>, context: Context<'_, S>) {
        if let Some(this) = context.span(id)
            && let Some(span) = this.extensions_mut().get_mut::<Span>()
        {
            fields.record(span);
        }
    }

    fn on_close(&self, id: Id, context: Context<'_, S>) {
        if let Some(span) = context.span(&id).and_then(|this| this.extensions_mut().remove::<Span>()) {
            self.0.send(Span { ended: SystemTime::now(), ..span });
        }
    }
}
