//! The helm plugin: whole charts, and its small languages one at a time.

use holdfast_plugin_helm::Helm;
use holdfast_sdk::{
    files::{self, Selection},
    serde_json::json,
    testing::MemoryHost,
};
use holdfast_test_inputs::cases;

use super::{halves, renders, renders_case};

const VALUES: &str = include_str!("../../../../plugins/helm/tests/agreement/expressions/values.yaml");

/// These are slow by design.
const KEY_MAKERS: [&str; 7] =
    ["genCA", "genPrivateKey", "genSelfSigned", "genSigned", "bcrypt", "htpasswd", "derivePassword"];

fn empty_chart() -> MemoryHost {
    MemoryHost::default().file("app/Chart.yaml", "{apiVersion: v2, name: demo, version: 1.0.0}")
}

/// Runs actions with the input's first line as `$a` and the rest as `$b`.
fn runs(chart: MemoryHost, actions: &str, input: &str) -> bool {
    let (a, b) = halves(input);
    let template = format!("{{{{ $a := .Values.a }}}}{{{{ $b := .Values.b }}}}{{{{ $_ := list {actions} }}}}");
    renders::<Helm>(
        &chart.file("app/templates/a.yaml", template),
        &json!({"valuesObject": {"a": a, "b": b}}).to_string(),
    )
}

pub fn chart(input: &str) -> bool {
    cases(input).first().is_some_and(|case| renders_case::<Helm>(empty_chart(), case, None))
}

pub fn functions(input: &str) -> bool {
    let chart = empty_chart().file("app/values.yaml", VALUES).file("app/templates/NOTES.txt", input);
    !KEY_MAKERS.iter().any(|name| input.contains(name)) && renders::<Helm>(&chart, "{}")
}

/// Values, then a schema.
pub fn schema(input: &str) -> bool {
    let (values, schema) = halves(input);
    renders::<Helm>(&empty_chart().file("app/values.yaml", values).file("app/values.schema.json", schema), "{}")
}

/// One `--set` on each line.
pub fn set(input: &str) -> bool {
    let pairs = input.lines().filter_map(|line| line.split_once('='));
    let parameters: Vec<_> = pairs.map(|(name, value)| json!({"name": name, "value": value})).collect();
    renders::<Helm>(&empty_chart(), &json!({"parameters": parameters}).to_string())
}

/// A glob, then a `.helmignore`.
pub fn glob(input: &str) -> bool {
    let (glob, ignored) = halves(input);
    let chart =
        empty_chart().file("app/a/b/é.yaml", "").file("app/aaaaaaaaaaaa.yaml", "").file("app/.helmignore", ignored);
    let selection = Selection { recurse: true, include: glob.to_owned(), exclude: String::new() };
    files::find(&chart, "app", &selection, &["yaml"]).is_ok() & runs(chart, "(.Files.Glob $a)", input)
}

pub fn regex(input: &str) -> bool {
    runs(empty_chart(), "(mustRegexMatch $a $b) (regexSplit $a $b -1) (regexReplaceAll $a $b $b)", input)
}

/// A layout or a duration, then a time.
pub fn time(input: &str) -> bool {
    let actions = "(toDate $a $b | date $a) (toDate $a $b | toString) (dateInZone $a (int64 $b) \"Asia/Kolkata\") \
        (durationRound $a) (duration $a) (ago (toDate $a $b)) (dateModify $a now | toJson)";
    runs(empty_chart(), actions, input)
}

/// A URL, then data to decode in each way and encode in each other.
pub fn encodings(input: &str) -> bool {
    let actions = "}}{{ range list (fromYaml $b) (fromJson $b) (fromToml $b) (fromYamlArray $b) $b }}\
        {{ $_ := list (toYaml .) (toYamlPretty .) (toToml .) (toPrettyJson .) (printf $a . 1 0.5) }}{{ end }}\
        {{ $_ := list (b64dec $b) (b32dec $b) (urlParse $a | urlJoin)";
    runs(empty_chart(), actions, input)
}
