use std::process::Command;

use holdfast_sdk::{testing::MemoryHost, yaml};
use serde_json::{Value as Json, json};

use crate::Envsubst;

const ENV: [(&str, &str); 5] =
    [("N", "3"), ("EMPTY", ""), ("NAME", "web App"), ("IMAGE", "r.io/team/web:1.2"), ("ON", "true")];

fn host(text: &str) -> MemoryHost {
    ENV.iter().fold(MemoryHost::default().file("app/a.yaml", text), |host, (name, value)| host.env(name, value))
}

fn render_with(host: &MemoryHost, params: &str) -> Result<Json, String> {
    match host.render::<Envsubst>("app", params, None) {
        Ok(objects) => Ok(json!(objects[0])),
        Err(faults) => Err(faults.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n")),
    }
}

fn render(text: &str) -> Json {
    render_with(&host(text), "{}").unwrap()
}

fn refusal(text: &str) -> String {
    render_with(&host(text), "{}").unwrap_err()
}

#[test]
fn every_form_agrees_with_bash() {
    let forms = "$N ${N} x${N}y $N.$N ${U:-d} ${EMPTY:-d} ${EMPTY-d} ${U=d} ${U2:=d} ${N:?no} ${EMPTY?no} ${N:+alt} \
        ${EMPTY:+alt} ${EMPTY+alt} ${U3+alt} ${U4:-${U5:-$N}} ${#NAME} ${NAME^} ${NAME^^} ${NAME,} ${NAME,,} ${EMPTY^} \
        ${IMAGE:5} ${IMAGE:5:4} ${IMAGE:5:-4} ${IMAGE:99} ${IMAGE#*/} ${IMAGE##*/} ${IMAGE%/*} ${IMAGE%%/*} ${IMAGE#r.io} \
        ${IMAGE%x} ${IMAGE/e/E} ${IMAGE//e/E} ${IMAGE//\\//-} ${IMAGE/#r.io/q} ${IMAGE/%1.?/2} ${IMAGE//[.:]} \
        ${IMAGE//[^a-z]/_} ${IMAGE/t*\\//$N} ${IMAGE//}";
    for form in forms.split_whitespace().chain(["${IMAGE: -3}", "${IMAGE: -99}"]) {
        let bash = Command::new("bash").envs(ENV).arg("-c").arg(format!("printf %s \"{form}\"")).output().unwrap();
        assert!(bash.status.success(), "{form}");
        assert_eq!(render(&format!("v: '{form}'"))["v"], String::from_utf8(bash.stdout).unwrap(), "{form}");
    }
}

#[test]
fn quoting_decides_the_type_in_any_stage() {
    let text = "a: ${N}\nb: \"${N}\"\nc: $ON\nd: '$ON'\ne: ${EMPTY}\nf: |-\n  ${N}\n";
    let expected = json!({"a": 3, "b": "3", "c": true, "d": "true", "e": "", "f": "3"});
    assert_eq!(render(text), expected);
    let later = host("").render::<Envsubst>("app", "{}", Some(yaml::parse("x.yaml", text).unwrap())).unwrap();
    assert_eq!(json!(later[0]), expected);
}

#[test]
fn keys_and_flow_collections_are_substituted() {
    assert_eq!(
        render("k-${N}: [${N}, \"${N}\", {${NAME}: ${U:-a, b: c #d}}]"),
        json!({"k-3": [3, "3", {"web App": "a, b: c #d"}]})
    );
    // Each alone, since one expression that needs masks gets them for the whole file.
    for (text, value) in [("${U:-b #c}", json!("b #c")), ("[${N}]", json!([3])), ("{a${N}: 1}", json!({"a3": 1}))] {
        assert_eq!(render(&format!("v: {text}"))["v"], value);
    }
    assert_eq!(render("- ${U:-b: c}"), json!(["b: c"]));
    assert_eq!(refusal("k3: 1\nk${N}: 2"), "app/a.yaml:2: the key becomes `k3`, which line 1 also sets");
}

#[test]
fn a_default_may_be_yaml() {
    assert_eq!(
        render("[${U:-\"\"}, ${U:-'1'}, ${U:-[]}, ${U:-{}}, ${U:-null}, '${U:-[]}']"),
        json!(["", "1", [], {}, null, "[]"])
    );
}

#[test]
fn what_belongs_to_other_languages_is_left_alone() {
    let script = "$HOME $1 $(X) $$(X) $$ $$HOME ${1} ${a.b} ${{ x }} ${x[0]} ${v:csv} $ 5$";
    assert_eq!(render(&format!("v: '{script}' # ${{IN_A_COMMENT}}"))["v"], script);
    assert_eq!(
        render("v: [$${U}, $$N, $${N:-x}, $$ARGOCD_ENV_U]")["v"],
        json!(["${U}", "$N", "${N:-x}", "$ARGOCD_ENV_U"])
    );
}

#[test]
fn undeclared_variables_are_errors_with_line_and_remedies() {
    let message = refusal("a: $ARGOCD_ENV_N\nb: |\n  one\n  ${TYPO}\nc: $ARGOCD_ENV_U\nd: ${EMPTY:?set it}\ne: ${N");
    let lines: Vec<_> = message.lines().collect();
    assert!(lines[0].starts_with("app/a.yaml:4: `${TYPO}` is not declared"), "{message}");
    assert!(["`$${TYPO}`", "`keep`", "holdfast.dev/substitute"].iter().all(|remedy| lines[0].contains(remedy)));
    assert!(lines[1].starts_with("app/a.yaml:5: `$ARGOCD_ENV_U` is not declared. Declare U in"), "{message}");
    assert_eq!(lines[2], "app/a.yaml:6: EMPTY is required: set it");
    assert!(lines[3].starts_with("app/a.yaml:7: `${N` is not closed"), "{message}");
}

#[test]
fn a_repeated_fault_is_reported_once() {
    let message = refusal(&format!("{}- ${{OTHER}}", "- ${TYPO}\n".repeat(50)));
    let lines: Vec<_> = message.lines().collect();
    assert_eq!(lines.len(), 2, "{message}");
    assert!(lines[0].starts_with("app/a.yaml:1: `${TYPO}`") && lines[0].ends_with("(and 49 more like it)"));
    assert!(lines[1].starts_with("app/a.yaml:51: `${OTHER}`"), "{message}");
}

#[test]
fn the_remedies_work() {
    let kept = render_with(&host("v: ${DS_A} ${U:-x} $N ${ON}"), r#"{"keep": ["DS_*", "U", "N"]}"#);
    assert_eq!(kept.unwrap()["v"], "${DS_A} ${U:-x} $N true");
    let opted_out = render("metadata: {annotations: {holdfast.dev/substitute: disabled}}\nv: [${U}, $${N}]");
    assert_eq!(opted_out["v"], json!(["${U}", "$${N}"]));
}

#[test]
fn no_value_changes_the_structure() {
    let pieces = [
        "\n", "---", "a: b", "- ", "[", "]", "{", "}", ",", "\"", "'", " #", "${N}", "$$", "*a", "&a", "<<", "\\",
        "\u{fdd0}",
    ];
    for seed in 0..1000 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let value: String = (0..rng.usize(1..6)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
        let host = host("a: ${V}\nb: [${U:-$V}, '$V']\nc: {k${V}: 1}\nd: |-\n  ${V}\n").env("V", &value);
        let expected = json!({"a": value, "b": [value, value], "c": {format!("k{value}"): 1}, "d": value});
        assert_eq!(render_with(&host, "{}"), Ok(expected), "seed {seed}");
    }
}
