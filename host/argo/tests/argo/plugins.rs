use holdfast_argo::{PluginMap, convert_with};

use super::*;

fn stages_with(plugin: &str, map: &PluginMap) -> Result<Value, String> {
    let spec = format!("destination: {{namespace: shop}}, source: {{repoURL: r, plugin: {{{plugin}}}}}");
    Ok(json!(convert_with(&application("web", &spec), map)?.spec.source.unwrap().plugins))
}

fn stages(plugin: &str) -> Result<Value, String> {
    stages_with(plugin, &PluginMap::new())
}

#[test]
fn a_name_gives_stages_only_if_every_word_is_understood() {
    for (name, expected) in [
        ("argocd-vault-plugin", "[{name: vault, params: {recurse: true}}]"),
        ("argocd-vault-plugin-helm-with-args", "[{name: helm}, {name: vault}]"),
        ("avp-kustomize-v1.2", "[{name: kustomize}, {name: vault}]"),
        ("envsubst", "[{name: envsubst}]"),
        ("envsubst-kustomize", "[{name: kustomize}, {name: envsubst}]"),
        ("kustomize-build-with-helm", "[{name: kustomize}]"),
    ] {
        assert_eq!(stages(&format!("name: {name}")), Ok(yaml(expected)), "{name}");
    }
    for name in ["tanka", "helm", "kustomized-helm", "avp-helm-kustomize", "avp-helm-expand", "argocd-plugin", "''"] {
        assert!(stages(&format!("name: {name}")).unwrap_err().contains("--plugin"), "{name}");
    }
    let map = [("discovered".to_owned(), vec!["kustomize".to_owned(), "sops".to_owned()])].into();
    assert_eq!(stages_with("", &map), Ok(yaml("[{name: kustomize}, {name: sops}]")));
}

#[test]
fn variables_keep_the_values_that_argo_cd_gives_them() {
    for (given, expected) in [
        ("$ARGOCD_APP_NAME.example.com", "${ARGOCD_APP_NAME}.example.com"),
        ("pa$$word$", "pa$word$"),
        ("a${UNKNOWN}b$1c$ d", "abc$ d"),
        ("$$ARGOCD_APP_NAME $${KUBE_VERSION}", "$$ARGOCD_APP_NAME $${KUBE_VERSION}"),
    ] {
        let stages = stages(&format!("name: kustomize-envsubst, env: [{{name: V, value: '{given}'}}]")).unwrap();
        let env = json!([{"name": "V", "value": expected}]);
        assert_eq!(stages, json!([{"name": "kustomize"}, {"name": "envsubst", "env": env}]));
    }
}

#[test]
fn helms_arguments_and_values_become_its_params() {
    let plugin = r"env: [
        {name: HELM_ARGS, value: '-f a.yaml --values=b.yaml,c.yaml --set a=1,b={x,y},c=d\,e --set-string t=$ARGOCD_APP_REVISION
            -n $ARGOCD_APP_NAMESPACE-x --name-template old --include-crds'},
        {name: HELM_VALUES, value: 'host: $ARGOCD_APP_NAME'}, {name: VAULT_TOKEN, value: hunter2}]";
    let expected = r"[{name: helm, params: {valueFiles: [a.yaml, b.yaml, c.yaml], namespace: shop-x, releaseName: old,
        skipCrds: false, values: 'host: web', parameters: [{name: a, value: '1'}, {name: b, value: '{x,y}'},
          {name: c, value: 'd\,e'}, {name: t, value: $ARGOCD_APP_REVISION, forceString: true}]}}, {name: vault}]";
    assert_eq!(stages(plugin), Ok(yaml(expected)));
}

#[test]
fn a_setting_that_cannot_be_honoured_is_an_error() {
    for (name, value, why) in [
        ("HELM_ARGS", "--post-renderer ./x", "--post-renderer is not supported"),
        ("HELM_ARGS", "--set a=\"b c\"", "quotes"),
        ("HELM_ARGS", "-f", "-f has no value"),
        ("HELM_VALUES", "values-prod.yaml", "not a map of values"),
        ("HELM_VALUES", "tag: $ARGOCD_APP_REVISION", "cannot be used here"),
        ("RELEASE_NAME", "other", "no stage would read it"),
        ("AVP_TYPE", "awssecretsmanager", "cannot read from"),
    ] {
        let error = stages(&format!("name: avp-helm, env: [{{name: {name}, value: '{value}'}}]")).unwrap_err();
        assert!(error.contains(name) && error.contains(why), "{error}");
    }
    assert!(stages("name: envsubst, parameters: [{name: a, string: b}]").unwrap_err().contains("parameters"));
}

#[test]
fn our_own_plugin_converts_exactly() {
    let plugin =
        "name: holdfast, parameters: [{name: helm.skipCrds, string: 'true'}, {name: plugins, array: [helm, sops]}]";
    assert_eq!(stages(plugin), Ok(yaml("[{name: helm, params: {skipCrds: true}}, {name: sops}]")));
    let pipeline = "[{name: helm, params: {parameters: [{name: a, value: b}]}}]";
    assert_eq!(
        stages(&format!("name: holdfast, parameters: [{{name: plugins, string: '{pipeline}'}}]")),
        Ok(yaml(pipeline))
    );
}
