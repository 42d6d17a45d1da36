//! Between the generated types and the manifest model's.

use std::sync::Arc;

use holdfast_manifest::{
    Diagnostic, Origin,
    packed::{Kind, Packed, PackedNode},
};

use super::{log::shorten, types};

pub fn to_guest(object: &Packed) -> types::Object {
    let node = |&PackedNode { kind, size, file, line }| {
        let kind = match kind {
            Kind::Plain => types::NodeKind::Plain,
            Kind::Quoted => types::NodeKind::Quoted,
            Kind::List => types::NodeKind::List,
            Kind::Map => types::NodeKind::Map,
        };
        types::Node { kind, size, file, line }
    };
    types::Object {
        nodes: object.nodes.iter().map(node).collect(),
        text: object.text.clone(),
        files: object.files.clone(),
    }
}

pub fn from_guest(types::Object { nodes, text, files }: types::Object) -> Packed {
    let node = |types::Node { kind, size, file, line }| {
        let kind = match kind {
            types::NodeKind::Plain => Kind::Plain,
            types::NodeKind::Quoted => Kind::Quoted,
            types::NodeKind::List => Kind::List,
            types::NodeKind::Map => Kind::Map,
        };
        PackedNode { kind, size, file, line }
    };
    Packed { nodes: nodes.into_iter().map(node).collect(), text, files }
}

pub fn diagnostic(types::Diagnostic { message, file, line }: types::Diagnostic) -> Diagnostic {
    Origin { file: file.map(shorten).map(Arc::new), line: line.unwrap_or(0) }.error(shorten(message))
}
