use holdfast_api::{HealthCheck, HealthState::*};
use holdfast_live::{Health, HealthChecks, Ignores};
use serde_json::json;

use crate::widget_check;

fn run(expression: &str) -> Health {
    let widget = json!({"spec": {"size": 3, "token": "hunter2"}, "status": {"phase": "Running", "ready": 2,
        "conditions": [{"type": "Ready", "status": "False", "message": "warming up"}]}});
    widget_check(expression).unwrap().health("example.com", "Widget", &widget)
}

#[test]
fn compiled_rules_can_be_shared_between_threads() {
    fn shared<T: Default + Send + Sync>() -> T {
        T::default()
    }
    assert!(!shared::<HealthChecks>().covers("example.com", "Widget"));
    assert!(shared::<Ignores>().matching(&holdfast_objects::ObjectId::new("", "Pod", "a", "b")).is_none());
}

#[test]
fn an_expression_gives_a_state_and_perhaps_a_message() {
    let rows = [
        (r#"if .status.phase == "Running" then "Healthy" else "Degraded" end"#, Healthy, ""),
        (r#"{"Running": "Suspended"}[.status.phase] // "Unknown""#, Suspended, "its health check says Suspended"),
        (r#"{status: "Progressing", message: "\(.status.ready) of \(.spec.size)"}"#, Progressing, "2 of 3"),
        (r#".status.conditions[] | select(.type == "Ready") | {status: "Degraded", message}"#, Degraded, "warming up"),
        (r#""Missing" as $status | {$status, message: .a.b.c}"#, Missing, "its health check says Missing"),
    ];
    for (expression, state, message) in rows {
        assert_eq!(run(expression), Health { state, message: message.into() }, "{expression}");
    }
}

#[test]
fn the_allowed_operators_and_functions_mean_what_they_do_in_jq() {
    for claim in [
        "1 + 2 * 3 - 4 / 2 == 5 and 7 % 4 == 3 and -1 < 0 and (-2 | abs) == 2",
        "[1.5 | floor, ceil, round] == [1, 2, 2] and ([1, 2] | add) == 3",
        "[3, 1, 3] | sort == [1, 3, 3] and unique == [1, 3] and min == 1 and max == 3 and index(1) == 1",
        "[{a: 2}, {a: 1}] | sort_by(.a)[0] == min_by(.a) and max_by(.a).a == 2 and (unique_by(.a) | length) == 2",
        "[1, 2, 1] | group_by(.) == [[1, 1], [2]] and first == last and reverse == . and .[1:] == [2, 1]",
        "[1, 2] | any(. > 1) and (all(. > 1) | not) and all(.[]; . > 0) and any(.[]; . == 1) and all and any",
        "[limit(1; 1, 2), first(3, 4), last(5, 6)] == [1, 3, 6] and isempty(empty)",
        r#"" a-B " | trim | [ascii_downcase, ascii_upcase, ltrimstr("a"), rtrimstr("B")] == ["a-b", "A-B", "-B", "a-"]"#,
        r#""a-b" | (split("-") | join("+")) == "a+b" and startswith("a") and endswith("b") and contains("-")"#,
        r#".status.phase | test("^(?i)run+ing$") and (test("x") | not)"#,
        r#".spec | has("size") and keys == ["size", "token"] and keys_unsorted[0] == to_entries[0].key"#,
        r#"("12" | tonumber) == 12 and (1 | tostring) == "1" and ([1] | tojson | fromjson) == [1]"#,
        r#"[1, "a", null, true, [], {}] | map(type) == ["number", "string", "null", "boolean", "array", "object"]"#,
        "[1, null, true, [], {}] | [.[] | numbers, strings, nulls, booleans, arrays, objects] == .",
        "[1, null, []] | map(values) == [1, []] and map(scalars) == [1, null] and map(iterables) == [[]]",
        r#"(try error("x") catch .) == "x" and [.absent[]?] == [] and ([.. | numbers] | sort) == [2, 3]"#,
    ] {
        let found = run(&format!(r#"if {claim} then "Healthy" else "Degraded" end"#));
        assert_eq!(found.state, Healthy, "{claim}: {found:?}");
    }
}

#[test]
fn failure_and_nonsense_are_unknown_and_quote_no_value() {
    let rows = [
        ("empty", "gave 0 results"),
        (r#""Healthy", "Healthy""#, "gave 2 results"),
        (".spec.token", "must give Healthy"),
        ("true", "must give Healthy"),
        ("{Healthy: null}", "must give Healthy"),
        (r#"{status: "Healthy", message: 1}"#, "not a string"),
        (".spec.token[]", "wrong type"),
        (".spec.token.a", "wrong type"),
        (".spec.token * 1000000000000", "wrong type"),
        (".spec.token | tonumber", "not a number"),
        (r#".spec.token | test("(")"#, "invalid regular expression"),
        (r#"error("no luck")"#, "failed: no luck"),
    ];
    for (expression, cause) in rows {
        let Health { state, message } = run(expression);
        assert!(state == Unknown && message.contains(cause) && !message.contains("hunter2"), "{expression}: {message}");
    }
}

#[test]
fn other_kinds_keep_the_built_in_rules() {
    let checks = widget_check(r#""Degraded""#).unwrap();
    assert!(checks.covers("example.com", "Widget") && !checks.covers("", "Widget"));
    assert_eq!(checks.health("batch", "Job", &json!({})).state, Progressing);
}

#[test]
fn checks_that_cannot_be_honoured_are_refused() {
    let check =
        |group: &str, kind: &str| HealthCheck { group: group.into(), kind: kind.into(), expression: ".".into() };
    let rows = [
        (vec![check("a.io", "B"), check("a.io", "B")], "spec.healthChecks[1] (B): an earlier check"),
        (vec![check("a.io/v1", "B")], "without a version"),
        (vec![check("a.io", "*")], "exact kind"),
        (vec![check("", "Secret")], "could show its values"),
    ];
    for (checks, cause) in rows {
        let refusal = HealthChecks::compile(&checks).err().unwrap();
        assert!(refusal.contains(cause), "{refusal}");
    }
}
