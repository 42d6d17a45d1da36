//! Applications as files declare them, Holdfast's or Argo CD's, with the ConfigMaps and Secrets beside them.

use std::sync::Arc;

use holdfast_api::{GROUP, HOME, Source, is_cascade_finalizer};
use holdfast_manifest::{Diagnostic, Node, split_api_version};
use holdfast_objects::{Reason, Refusal};
use holdfast_render::ConfigMaps;
use holdfast_source::Tree;
use k8s_openapi::{ByteString, api::core::v1::Secret};

use super::Subject;

/// What Applications may refer to.
#[derive(Clone, Default)]
pub struct Beside {
    pub config_maps: Arc<ConfigMaps>,
    pub secrets: Arc<[Secret]>,
}

fn group(object: &Node) -> &str {
    split_api_version(object.api_version().unwrap_or_default()).0
}

pub fn is_application(object: &Node) -> bool {
    object.kind() == Some("Application") && matches!(group(object), GROUP | holdfast_argo::GROUP)
}

/// The namespace in which Holdfast would find it. That of an Argo CD Application says nothing about this.
pub fn namespace_of<'a>(application: &'a Node, default: &'a str) -> &'a str {
    let default = if default.is_empty() { HOME } else { default };
    application.namespace().filter(|_| group(application) == GROUP).unwrap_or(default)
}

impl Beside {
    pub fn among<'a>(objects: impl Iterator<Item = &'a Node>) -> Result<Self, Diagnostic> {
        let (mut config_maps, mut secrets) = (ConfigMaps::new(), Vec::new());
        for object in objects {
            match object.kind() {
                Some("ConfigMap") => {
                    let data = object.get("data").map(Node::deserialize_into).transpose()?;
                    config_maps.insert(object.name().unwrap_or_default().to_owned(), data.unwrap_or_default());
                }
                Some("Secret") => secrets.push(secret(object)?),
                _ => {}
            }
        }
        Ok(Self { config_maps: config_maps.into(), secrets: secrets.into() })
    }

    pub fn subject(&self, application: &Node) -> anyhow::Result<Subject> {
        holdfast_manifest::check_object(application)?;
        let invalid = |why: String| Reason::InvalidSpec.because(application.error(why));
        let spec = application.get("spec").ok_or_else(|| application.error("the Application has no `spec`"))?;
        let is_argos = group(application) != GROUP;
        let (spec, left_out, assumed) = if !is_argos {
            (spec.deserialize_into()?, Vec::new(), Vec::new())
        } else {
            let converted = holdfast_argo::convert(&serde_json::json!(application)).map_err(invalid)?;
            (converted.spec, converted.left_out, converted.assumed)
        };
        holdfast_api::ApplicationSpec::check_supported(&spec).map_err(invalid)?;
        let finalizers = application.at(&["metadata", "finalizers"]).and_then(Node::as_list).unwrap_or_default();
        Ok(Subject {
            name: application.name().unwrap_or_default().to_owned(),
            spec,
            cascades: finalizers.iter().filter_map(Node::as_str).any(is_cascade_finalizer),
            left_out,
            assumed,
            is_argos,
            config_maps: self.config_maps.clone(),
            secrets: self.secrets.clone(),
            is_tenants: false,
        })
    }
}

/// Argo CD lays these files over an Application's source, so without them the render would not be the same.
pub fn check_overrides(subject: &Subject, source: &Source, tree: &dyn Tree) -> Result<(), Refusal> {
    if !subject.is_argos {
        return Ok(());
    }
    for ending in [String::new(), format!("-{}", subject.name)] {
        let path = format!("{}/.argocd-source{ending}.yaml", source.path.trim_end_matches('/'));
        let path = path.trim_start_matches('/');
        if tree.stat(path).is_ok_and(|found| found.is_some()) {
            return Err(Reason::InvalidSpec.because(format!("{path} is not read; move its settings to spec.source")));
        }
    }
    Ok(())
}

/// As the API server would store it.
fn secret(object: &Node) -> Result<Secret, Diagnostic> {
    // The parser's own message could quote a value.
    let mut secret: Secret =
        object.deserialize_into().map_err(|fault| fault.origin.error("the Secret is not valid here"))?;
    let texts = secret.string_data.take().into_iter().flatten();
    secret.data.get_or_insert_default().extend(texts.map(|(key, text)| (key, ByteString(text.into()))));
    Ok(secret)
}
