//! The field specs that kustomize has built in. Their gaps are kustomize's too: closing one would change a render.

use super::Table;
use crate::{field_spec::FieldSpec, id::Gvk};

const fn kind(kind: &'static str) -> Gvk {
    Gvk::new("", "", kind)
}

const fn core(kind: &'static str) -> Gvk {
    Gvk::new("", "v1", kind)
}

const fn of(group: &'static str, kind: &'static str) -> Gvk {
    Gvk::new(group, "", kind)
}

const ANY: Gvk = kind("");
const RBAC: &str = "rbac.authorization.k8s.io";
const ADMISSION: &str = "admissionregistration.k8s.io";
const API_SERVICE: Gvk = of("apiregistration.k8s.io", "APIService");

pub fn specs(table: &Table) -> Vec<FieldSpec> {
    let mut specs = Specs::default();
    match table {
        Table::NamePrefix | Table::NameSuffix => specs.find(ANY, &["metadata/name"]),
        Table::Namespace => {
            specs.create(kind("Namespace"), &["metadata/name"]);
            specs.create(API_SERVICE, &["spec/service/namespace"]);
            let definition = of("apiextensions.k8s.io", "CustomResourceDefinition");
            specs.find(definition, &["spec/conversion/webhook/clientConfig/service/namespace"]);
        }
        Table::CommonLabels => {
            selectors(&mut specs);
            template_labels(&mut specs);
        }
        Table::Labels => {}
        Table::TemplateLabels => template_labels(&mut specs),
        Table::CommonAnnotations => annotations(&mut specs),
        Table::Vars => vars(&mut specs),
        Table::Images => {
            for pod in ["spec/", "spec/template/spec/"] {
                specs.below(&ANY, pod, &["containers[]/image", "initContainers[]/image", "volumes[]/image/reference"]);
            }
            specs.0.iter_mut().for_each(|spec| spec.create = true);
        }
        Table::Replicas => {
            for name in ["Deployment", "StatefulSet", "ReplicaSet", "ReplicationController"] {
                specs.create(kind(name), &["spec/replicas"]);
            }
        }
        Table::ReferencesTo(target) if TARGETS.contains(target) => references_to(&target.kind, &mut specs),
        Table::ReferencesTo(_) => {}
    }
    specs.0
}

#[derive(Default)]
struct Specs(Vec<FieldSpec>);

impl Specs {
    fn find(&mut self, gvk: Gvk, paths: &[&'static str]) {
        self.0.extend(paths.iter().map(|path| FieldSpec::new(gvk.clone(), path, false)));
    }

    fn create(&mut self, gvk: Gvk, paths: &[&'static str]) {
        self.0.extend(paths.iter().map(|path| FieldSpec::new(gvk.clone(), path, true)));
    }

    fn below(&mut self, gvk: &Gvk, start: &str, paths: &[&str]) {
        let spec = |path: &&str| FieldSpec { gvk: gvk.clone(), path: [start, path].concat().into(), create: false };
        self.0.extend(paths.iter().map(spec));
    }

    /// Paths in the pod spec of each of some kinds.
    fn in_pods(&mut self, kinds: &[Gvk], paths: &[&str]) {
        for gvk in kinds {
            let pod = match gvk.kind.as_str() {
                "Pod" => "spec/",
                "PodTemplate" => "template/spec/",
                "CronJob" => "spec/jobTemplate/spec/template/spec/",
                _ => "spec/template/spec/",
            };
            self.below(gvk, pod, paths);
        }
    }
}

fn selectors(specs: &mut Specs) {
    for name in ["Service", "ReplicationController"] {
        specs.create(core(name), &["spec/selector"]);
    }
    for gvk in [kind("Deployment"), kind("ReplicaSet"), kind("DaemonSet"), of("apps", "StatefulSet")] {
        specs.create(gvk, &["spec/selector/matchLabels"]);
    }
    specs.in_pods(
        &[of("apps", "Deployment"), of("apps", "StatefulSet")],
        &[
            "affinity/podAffinity/preferredDuringSchedulingIgnoredDuringExecution/podAffinityTerm/labelSelector/matchLabels",
            "affinity/podAffinity/requiredDuringSchedulingIgnoredDuringExecution/labelSelector/matchLabels",
            "affinity/podAntiAffinity/preferredDuringSchedulingIgnoredDuringExecution/podAffinityTerm/labelSelector/matchLabels",
            "affinity/podAntiAffinity/requiredDuringSchedulingIgnoredDuringExecution/labelSelector/matchLabels",
            "topologySpreadConstraints/labelSelector/matchLabels",
        ],
    );
    specs.find(of("batch", "Job"), &["spec/selector/matchLabels"]);
    specs.find(of("batch", "CronJob"), &["spec/jobTemplate/spec/selector/matchLabels"]);
    specs.find(of("policy", "PodDisruptionBudget"), &["spec/selector/matchLabels"]);
    specs.find(
        of("networking.k8s.io", "NetworkPolicy"),
        &[
            "spec/podSelector/matchLabels",
            "spec/ingress/from/podSelector/matchLabels",
            "spec/egress/to/podSelector/matchLabels",
        ],
    );
}

const TEMPLATED: [Gvk; 5] =
    [core("ReplicationController"), kind("Deployment"), kind("ReplicaSet"), kind("DaemonSet"), of("batch", "Job")];

fn template_labels(specs: &mut Specs) {
    for gvk in TEMPLATED {
        specs.create(gvk, &["spec/template/metadata/labels"]);
    }
    let claims = "spec/volumeClaimTemplates[]/metadata/labels";
    specs.create(of("apps", "StatefulSet"), &["spec/template/metadata/labels", claims]);
    let pods = "spec/jobTemplate/spec/template/metadata/labels";
    specs.create(of("batch", "CronJob"), &["spec/jobTemplate/metadata/labels", pods]);
    specs.create(ANY, &["metadata/labels"]);
}

fn annotations(specs: &mut Specs) {
    for gvk in TEMPLATED.into_iter().chain([kind("StatefulSet")]) {
        specs.create(gvk, &["spec/template/metadata/annotations"]);
    }
    let pods = "spec/jobTemplate/spec/template/metadata/annotations";
    specs.create(of("batch", "CronJob"), &["spec/jobTemplate/metadata/annotations", pods]);
    specs.create(ANY, &["metadata/annotations"]);
}

fn vars(specs: &mut Specs) {
    let workloads = ["Pod", "Deployment", "ReplicaSet", "DaemonSet", "Job", "StatefulSet", "CronJob"].map(kind);
    specs.in_pods(
        &workloads,
        &[
            "containers/args",
            "containers/command",
            "containers/env/value",
            "containers/volumeMounts/mountPath",
            "initContainers/args",
            "initContainers/command",
            "initContainers/env/value",
            "initContainers/volumeMounts/mountPath",
        ],
    );
    specs.in_pods(&workloads[..5], &["volumes/nfs/server"]);
    specs.find(kind("StatefulSet"), &["spec/volumeClaimTemplates/spec/nfs/server"]);
    specs.find(kind("CronJob"), &["spec/jobTemplate/spec/template/volumes/nfs/server"]);
    specs.find(kind("PersistentVolume"), &["spec/nfs/server"]);
    specs.find(kind("Deployment"), &["spec/template/metadata/annotations"]);
    specs.find(kind("Ingress"), &["spec/rules/host", "spec/tls/hosts", "spec/tls/secretName"]);
    specs.find(kind("Service"), &["spec/ports/port", "spec/ports/targetPort"]);
    specs.find(ANY, &["metadata/labels", "metadata/annotations"]);
}

/// The kinds that fields refer to by default.
static TARGETS: [Gvk; 15] = [
    core("ConfigMap"),
    core("Secret"),
    core("Service"),
    core("ServiceAccount"),
    core("PersistentVolume"),
    core("PersistentVolumeClaim"),
    kind("Deployment"),
    kind("StatefulSet"),
    kind("ReplicaSet"),
    kind("ReplicationController"),
    of(RBAC, "Role"),
    of(RBAC, "ClusterRole"),
    of(ADMISSION, "ValidatingAdmissionPolicy"),
    Gvk::new("storage.k8s.io", "v1", "StorageClass"),
    Gvk::new("scheduling.k8s.io", "v1", "PriorityClass"),
];

pub fn targets() -> impl Iterator<Item = Gvk> {
    TARGETS.iter().cloned()
}

const CONFIGURED: [Gvk; 8] = [
    core("Pod"),
    kind("PodTemplate"),
    kind("Deployment"),
    kind("ReplicaSet"),
    kind("DaemonSet"),
    kind("StatefulSet"),
    kind("Job"),
    kind("CronJob"),
];

fn references_to(target: &str, specs: &mut Specs) {
    let workloads =
        ["Pod", "Deployment", "ReplicationController", "DaemonSet", "StatefulSet", "Job", "CronJob"].map(kind);
    match target {
        "ConfigMap" => references_to_config_maps(specs),
        "Secret" => references_to_secrets(specs),
        "Service" => {
            specs.find(of("apps", "StatefulSet"), &["spec/serviceName"]);
            specs.below(&kind("Ingress"), "spec/rules/http/paths/backend/", &["serviceName", "service/name"]);
            specs.find(kind("Ingress"), &["spec/backend/serviceName", "spec/defaultBackend/service/name"]);
            specs.find(API_SERVICE, &["spec/service/name"]);
            for name in ["ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"] {
                specs.find(of(ADMISSION, name), &["webhooks/clientConfig/service"]);
            }
        }
        "ServiceAccount" => {
            specs.find(of(RBAC, "RoleBinding"), &["subjects"]);
            specs.find(of(RBAC, "ClusterRoleBinding"), &["subjects"]);
            specs.in_pods(&workloads, &["serviceAccountName"]);
        }
        "Role" => specs.find(of(RBAC, "RoleBinding"), &["roleRef/name"]),
        "ClusterRole" => {
            specs.find(of(RBAC, "RoleBinding"), &["roleRef/name"]);
            specs.find(of(RBAC, "ClusterRoleBinding"), &["roleRef/name"]);
        }
        "PersistentVolumeClaim" => specs.in_pods(&workloads, &["volumes/persistentVolumeClaim/claimName"]),
        "PersistentVolume" => {
            specs.find(kind("PersistentVolumeClaim"), &["spec/volumeName"]);
            specs.find(kind("ClusterRole"), &["rules/resourceNames"]);
        }
        "StorageClass" => {
            specs.find(kind("PersistentVolume"), &["spec/storageClassName"]);
            specs.find(kind("PersistentVolumeClaim"), &["spec/storageClassName"]);
            specs.find(kind("StatefulSet"), &["spec/volumeClaimTemplates/spec/storageClassName"]);
        }
        "PriorityClass" => specs.in_pods(&workloads, &["priorityClassName"]),
        "ValidatingAdmissionPolicy" => {
            specs.find(of(ADMISSION, "ValidatingAdmissionPolicyBinding"), &["spec/policyName"])
        }
        _ => specs.find(kind("HorizontalPodAutoscaler"), &["spec/scaleTargetRef/name"]),
    }
}

fn references_to_config_maps(specs: &mut Specs) {
    specs.in_pods(
        &CONFIGURED,
        &[
            "volumes/configMap/name",
            "volumes/projected/sources/configMap/name",
            "containers/env/valueFrom/configMapKeyRef/name",
            "containers/envFrom/configMapRef/name",
            "initContainers/env/valueFrom/configMapKeyRef/name",
            "initContainers/envFrom/configMapRef/name",
        ],
    );
    specs.find(kind("Node"), &["spec/configSource/configMap"]);
    specs.find(kind("Role"), &["rules/resourceNames"]);
    specs.find(kind("ClusterRole"), &["rules/resourceNames"]);
    specs.find(kind("Ingress"), &[r"metadata/annotations/nginx.ingress.kubernetes.io\/fastcgi-params-configmap"]);
}

fn references_to_secrets(specs: &mut Specs) {
    specs.in_pods(
        &CONFIGURED,
        &[
            "volumes/secret/secretName",
            "volumes/projected/sources/secret/name",
            "containers/env/valueFrom/secretKeyRef/name",
            "containers/envFrom/secretRef/name",
            "initContainers/env/valueFrom/secretKeyRef/name",
            "initContainers/envFrom/secretRef/name",
            "imagePullSecrets/name",
        ],
    );
    specs.in_pods(&[Gvk::new("serving.knative.dev", "v1", "Service")], &["containers/env/valueFrom/secretKeyRef/name"]);
    specs.find(
        kind("Ingress"),
        &[
            "spec/tls/secretName",
            r"metadata/annotations/ingress.kubernetes.io\/auth-secret",
            r"metadata/annotations/nginx.ingress.kubernetes.io\/auth-secret",
            r"metadata/annotations/nginx.ingress.kubernetes.io\/auth-tls-secret",
        ],
    );
    specs.find(kind("ServiceAccount"), &["imagePullSecrets/name"]);
    specs.below(
        &kind("StorageClass"),
        "parameters/",
        &["secretName", "adminSecretName", "userSecretName", "secretRef"],
    );
    specs.find(kind("Role"), &["rules/resourceNames"]);
    specs.find(kind("ClusterRole"), &["rules/resourceNames"]);
    specs.find(kind("PersistentVolume"), &["spec/azureFile/secretName"]);
}
