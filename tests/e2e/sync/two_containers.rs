//! The incident: after a change of apply mode, renaming a container left the old one beside it.

use super::*;

/// How each Deployment is first made. kubectl stands in for the others, under their managers' names.
const DEPLOYERS: [(&str, &str); 11] = [
    ("created", "create"),
    ("saved", "create --save-config"),
    ("client-side", "apply"),
    ("server-side", "apply --server-side"),
    ("argo-update", "apply --field-manager=argocd-controller"),
    ("argo-old", "apply --field-manager=argocd-application-controller"),
    ("argo-apply", "apply --server-side --field-manager=argocd-controller"),
    ("flux-apply", "apply --server-side --field-manager=kustomize-controller"),
    ("flux-helm", "create --field-manager=helm-controller"),
    ("helm-update", "create --field-manager=helm"),
    ("helm-apply", "apply --server-side --field-manager=helm"),
];

fn manifest(name: &str, container: &str) -> String {
    deployment_with(name, &format!("name: {container}, image: web, ports: [{{containerPort: 80}}]"), "replicas: 0")
}

fn containers(scene: &Scene, name: &str) -> String {
    each(&scene.field("Deployment", name, "/spec/template/spec/containers"), "name").join(" ")
}

#[test]
fn adoption_rolls_nothing_out_and_a_renamed_container_replaces_the_old_one() {
    let scene = scene();
    for (name, command) in DEPLOYERS {
        let both = [manifest(name, "old"), manifest(&format!("{name}-at-once"), "old")].join("---\n");
        scene.kubectl(&command.split(' ').chain(["-f", "-"]).collect::<Vec<_>>(), &both);
    }
    let all = |container| {
        DEPLOYERS.map(|(name, _)| manifest(name, container) + "---\n" + &manifest(&format!("{name}-at-once"), "new"))
    };
    scene.deploy(&[&all("old").join("---\n")], json!({}));
    for (name, _) in DEPLOYERS {
        assert_eq!(scene.rollouts(name), 1, "{name}");
        assert_eq!(containers(&scene, &format!("{name}-at-once")), "new", "{name}");
    }

    let generation = |name| scene.field("Deployment", name, "/metadata/generation").as_u64().unwrap();
    let states =
        DEPLOYERS.map(|(name, _)| (name, generation(name), scene.plane().watch("Deployment", &scene.namespace, name)));
    scene.update(&[&all("new").join("---\n")]);
    for (name, before, mut states) in states {
        let next = states.find(|state| state["metadata"]["generation"] == before + 1).unwrap();
        assert_eq!(each(&next["spec"]["template"]["spec"]["containers"], "name"), ["new"], "{name}");
    }
}

#[test]
fn so_it_does_in_an_object_that_has_no_record_of_its_managers() {
    let scene = scene();
    scene.kubectl(&["create", "-f", "-"], &manifest("restored", "old"));
    assert_eq!(scene.rollouts("restored"), 1);
    scene.edit("backup", "Deployment", "restored", json!({"metadata": {"managedFields": [{}]}}));
    assert_eq!(scene.field("Deployment", "restored", "/metadata/managedFields"), Value::Null);
    scene.deploy(&[&manifest("restored", "new")], json!({}));
    assert_eq!(containers(&scene, "restored"), "new");
}
