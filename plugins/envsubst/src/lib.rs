//! The `envsubst` plugin. It substitutes into parsed scalars, never into YAML text, so a value cannot change
//! a manifest's structure.

mod expand;
mod faults;
mod mask;
mod pattern;
mod syntax;
#[cfg(test)]
mod tests;

use holdfast_sdk::{
    Host, Node, Origin, Output, Plugin, Request, Scalar, Value, export_plugin,
    files::{self, Selection},
    yaml,
};

use crate::{
    expand::{Expander, Expansion, Fault},
    faults::Faults,
};

/// An annotation or label with the value `disabled` leaves its object as it is.
const OPT_OUTS: [&str; 2] = ["holdfast.dev/substitute", "kustomize.toolkit.fluxcd.io/substitute"];

pub struct Envsubst;

#[derive(Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Params {
    /// Names to leave as they are written. A final `*` matches any ending.
    keep: Vec<String>,
    #[serde(flatten)]
    selection: Selection,
}

impl Plugin for Envsubst {
    const NAME: &str = "envsubst";
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    const SUMMARY: &str = "Substitutes ${VARIABLES} in a folder's manifests, or in the previous stage's objects.";
    const KEEPS_OBJECTS: bool = true;
    type Params = Params;

    fn render(request: Request<Params>, host: &dyn Host) -> Output {
        let Params { keep, selection } = request.params;
        let mut objects = files::input_or_objects(host, &request.path, request.input, &selection, mask::parse)?;
        let mut substitution = Substitution { expander: Expander::new(host, keep), faults: Faults::default() };
        for object in objects.iter_mut().filter(|object| !opts_out(object)) {
            substitution.node(object);
        }
        substitution.faults.finish(host).map(|()| objects)
    }
}

export_plugin!(Envsubst);

fn opts_out(object: &Node) -> bool {
    let disabled = |marks, key| object.at(&["metadata", marks, key]).and_then(Node::as_str) == Some("disabled");
    OPT_OUTS.iter().any(|key| disabled("annotations", key) || disabled("labels", key))
}

struct Substitution<'a> {
    expander: Expander<'a>,
    faults: Faults,
}

impl Substitution<'_> {
    fn node(&mut self, node: &mut Node) {
        match &mut node.value {
            Value::List(items) => items.iter_mut().for_each(|item| self.node(item)),
            Value::Map(map) => {
                let mut renamed = false;
                for entry in &mut map.entries {
                    if let Some(key) = self.text(&entry.key, || entry.value.origin.at_line(entry.line)) {
                        (entry.key, renamed) = (key.text.into(), true);
                    }
                    self.node(&mut entry.value);
                }
                if renamed && let Some((first, second)) = map.duplicate() {
                    let message = format!("the key becomes `{}`, which line {} also sets", second.key, first.line);
                    self.faults.add(node.origin.at_line(second.line), Fault { source: String::new(), message });
                }
            }
            Value::Scalar(scalar) => {
                if let Some(expansion) = self.text(&scalar.text, || node.origin.clone()) {
                    node.value =
                        if scalar.quoted { Value::Scalar(Scalar::string(expansion.text)) } else { unquoted(expansion) };
                }
            }
        }
    }

    /// `None` if the text stays as it is.
    fn text(&mut self, text: &str, origin: impl Fn() -> Origin) -> Option<Expansion> {
        if !text.contains('$') {
            return None;
        }
        match self.expander.expand(text) {
            Ok(expansion) => Some(expansion),
            Err(faults) => {
                faults.into_iter().for_each(|fault| self.faults.add(origin(), fault));
                None
            }
        }
    }
}

/// What a scalar without quotes becomes.
fn unquoted(expansion: Expansion) -> Value {
    // `${V:-""}` and `${V:-[]}` are YAML that the author wrote, not a variable's value.
    if expansion.is_literal
        && expansion.text.starts_with(['"', '\'', '[', '{'])
        && let Some(node) = yaml::parse("default", &expansion.text).ok().and_then(|mut documents| documents.pop())
    {
        return node.value;
    }
    // Null would drop the field, which an empty variable should not do.
    Value::Scalar(Scalar { quoted: expansion.text.is_empty(), text: expansion.text.into() })
}
