//! Reads the templates' output and the `crds/` folders as objects, in Helm's order.

use holdfast_gotemplate::bytes;
use holdfast_sdk::{Diagnostic, Host, Level, Node, Origin, Value, into_objects, yaml};

use crate::{Params, Result, chart::Chart, decode};

/// Other kinds follow, by name.
const INSTALL_ORDER: &str = "PriorityClass Namespace NetworkPolicy ResourceQuota LimitRange PodSecurityPolicy \
    PodDisruptionBudget ServiceAccount Secret SecretList ConfigMap StorageClass PersistentVolume PersistentVolumeClaim \
    CustomResourceDefinition ClusterRole ClusterRoleList ClusterRoleBinding ClusterRoleBindingList Role RoleList \
    RoleBinding RoleBindingList Service DaemonSet Pod ReplicationController ReplicaSet Deployment \
    HorizontalPodAutoscaler StatefulSet Job CronJob IngressClass Ingress APIService MutatingWebhookConfiguration \
    ValidatingWebhookConfiguration";

const HOOK: &str = "helm.sh/hook";

/// `outputs` are each template's path and text. Hooks come last.
pub fn objects<'a>(
    outputs: impl Iterator<Item = (&'a str, String)>,
    params: &Params,
    host: &dyn Host,
) -> Result<Vec<Node>> {
    let mut documents = Vec::new();
    for (file, text) in outputs.filter(|(_, text)| !text.trim_start().is_empty()) {
        documents.extend(read(file, text)?.into_iter().filter(|document| is_wanted(document, params, host)));
    }
    documents.sort_by_cached_key(|document| {
        let kind = document.kind().unwrap_or("");
        let rank = INSTALL_ORDER.split_ascii_whitespace().position(|known| known == kind).unwrap_or(usize::MAX);
        (document.annotation(HOOK).is_some(), rank, kind.to_owned())
    });
    into_objects(documents)
}

/// Helm splits at any line that starts with `---`, and trims the space around it.
fn read(file: &str, mut text: String) -> Result<Vec<Node>> {
    let origin = Origin::file(file);
    if bytes::of(&text).len() != text.len() {
        let not_text = |_| origin.error("the output is not UTF-8; pass binary data through `b64enc`");
        text = String::from_utf8(bytes::of(&text).into_owned()).map_err(not_text)?;
    }
    text.push('\n');
    let (mut documents, mut rest) = (Vec::new(), text.trim_start());
    rest = rest.strip_prefix("---").unwrap_or(rest).trim_start();
    while !rest.is_empty() {
        let end = memchr::memmem::find(rest.as_bytes(), b"\n---");
        let piece = end.map_or(rest, |end| rest[..end].trim_ascii_end());
        let parsed = yaml::parse_as(&decode::FILE, &origin, piece).map_err(|fault| in_output(fault, piece, &origin))?;
        documents.extend(parsed);
        rest = end.map_or("", |end| rest[end + "\n---".len()..].trim_start());
    }
    // Lines of the output are not lines of the template.
    documents.iter_mut().for_each(|document| tidy(document, false));
    match documents.iter().find(|document| document.as_map().is_none()) {
        Some(other) => Err(origin.error(format!("the output has {} where an object should be", other.type_name()))),
        None => Ok(documents),
    }
}

/// The user cannot see the output, so the message quotes it.
fn in_output(fault: Diagnostic, output: &str, file: &Origin) -> Diagnostic {
    let line = fault.origin.line as usize;
    let near = output.lines().zip(1..).filter(|(_, number)| (line.saturating_sub(2)..=line + 1).contains(number));
    let quoted: String = near.map(|(text, number)| format!("\n  {number:4} | {text:.120}")).collect();
    file.error(format!("{}, in line {line} of a document that the template writes:{quoted}", fault.message))
}

/// Of two equal keys the later wins, as it does when Helm installs.
fn tidy(node: &mut Node, keeps_lines: bool) {
    node.origin.line *= u32::from(keeps_lines);
    match &mut node.value {
        Value::Scalar(_) => {}
        Value::List(items) => items.iter_mut().for_each(|item| tidy(item, keeps_lines)),
        Value::Map(map) => {
            while let Some(key) = map.duplicate().map(|(first, _)| first.key.clone()) {
                map.remove(&key);
            }
            for entry in &mut map.entries {
                entry.line *= u32::from(keeps_lines);
                tidy(&mut entry.value, keeps_lines);
            }
        }
    }
}

fn is_wanted(document: &Node, params: &Params, host: &dyn Host) -> bool {
    let Some(events) = document.annotation(HOOK).map(str::to_lowercase) else { return true };
    let is_test = |event: &str| matches!(event, "test" | "test-success");
    let is_known = |event: &str| {
        is_test(event)
            || matches!(event.split_once('-'), Some(("pre" | "post", "install" | "upgrade" | "rollback" | "delete")))
    };
    let mut events = events.split(',').map(str::trim);
    if let Some(unknown) = events.clone().find(|event| !is_known(event)) {
        host.log(
            Level::Warning,
            &format!("{}: as in Helm, an object with the unknown hook {unknown:?} is left out", document.origin),
        );
        return false;
    }
    !(params.skip_hooks || params.skip_tests && events.any(is_test))
}

/// Of two copies of a definition the first wins, as in `helm install`.
pub fn crds(chart: &Chart, host: &dyn Host) -> Result<Vec<Node>> {
    let mut objects = Vec::new();
    add_crds(chart, host, &mut objects)?;
    Ok(objects)
}

fn add_crds(chart: &Chart, host: &dyn Host, objects: &mut Vec<Node>) -> Result<()> {
    let is_manifest = |name: &str| {
        name.rsplit_once('.').is_some_and(|(_, end)| matches!(&*end.to_lowercase(), "yaml" | "yml" | "json"))
    };
    for file in chart.files.iter().filter(|file| file.name.starts_with("crds/") && is_manifest(&file.name)) {
        let mut documents = decode::documents(&file.origin, &file.to_vec(host)?)?;
        documents.iter_mut().for_each(|document| tidy(document, true));
        for object in into_objects(documents)? {
            let is_copy = |other: &Node| {
                (other.name(), other.kind(), other.namespace()) == (object.name(), object.kind(), object.namespace())
            };
            if object.name().is_none() || !objects.iter().any(is_copy) {
                objects.push(object);
            }
        }
    }
    chart.subcharts.iter().try_for_each(|subchart| add_crds(subchart, host, objects))
}
