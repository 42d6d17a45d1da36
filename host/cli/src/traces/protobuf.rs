//! OTLP's `ExportTraceServiceRequest`, as far as we use it. The numbers are those of opentelemetry-proto v1's fields.

use std::{collections::BTreeMap, time::SystemTime};

use super::record::Span;

const KIND_INTERNAL: u64 = 1;
const STATUS_ERROR: u64 = 2;

pub fn request(resource: &BTreeMap<String, String>, spans: &[Span]) -> Vec<u8> {
    let resource = Message::default().each(1, resource.iter().map(|(key, value)| attribute(key, value)));
    let scope = Message::default().bytes(1, "holdfast");
    let scope_spans = Message::default().bytes(1, scope.0).each(2, spans.iter().map(span));
    let resource_spans = Message::default().bytes(1, resource.0).bytes(2, scope_spans.0);
    Message::default().bytes(1, resource_spans.0).0
}

fn span(span: &Span) -> Vec<u8> {
    Message::default()
        .bytes(1, span.trace.to_be_bytes())
        .bytes(2, span.id.to_be_bytes())
        .each(4, span.parent.map(u64::to_be_bytes))
        .bytes(5, span.name)
        .number(6, KIND_INTERNAL)
        .time(7, span.began)
        .time(8, span.ended)
        .each(9, span.attributes.iter().map(|(key, value)| attribute(key, value)))
        .each(15, span.failed.then(|| Message::default().number(3, STATUS_ERROR).0))
        .0
}

fn attribute(key: &str, value: &str) -> Vec<u8> {
    Message::default().bytes(1, key).bytes(2, Message::default().bytes(1, value).0).0
}

#[derive(Default)]
struct Message(Vec<u8>);

impl Message {
    fn number(self, field: u64, value: u64) -> Self {
        self.varint(field << 3).varint(value)
    }

    fn time(self, field: u64, time: SystemTime) -> Self {
        let nanos = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos() as u64;
        self.varint((field << 3) | 1).raw(&nanos.to_le_bytes())
    }

    fn bytes(self, field: u64, value: impl AsRef<[u8]>) -> Self {
        self.varint((field << 3) | 2).varint(value.as_ref().len() as u64).raw(value.as_ref())
    }

    fn each(self, field: u64, values: impl IntoIterator<Item: AsRef<[u8]>>) -> Self {
        values.into_iter().fold(self, |message, value| message.bytes(field, value))
    }

    fn varint(self, value: u64) -> Self {
        if value < 0x80 { self.raw(&[value as u8]) } else { self.raw(&[value as u8 | 0x80]).varint(value >> 7) }
    }

    fn raw(mut self, bytes: &[u8]) -> Self {
        self.0.extend_from_slice(bytes);
        self
    }
}
