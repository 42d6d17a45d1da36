//! Expressions run inside the controller, so none may reach outside its input, hang, or overflow a stack.

use std::time::{Duration, Instant};

use holdfast_api::HealthState;
use serde_json::{Value, json};

use crate::widget_check;

/// Far above what a run takes, even unoptimised on a busy machine, and far below what an unmetered one would.
const PATIENCE: Duration = Duration::from_secs(20);

fn message(expression: &str, object: &Value) -> String {
    let (checks, start) = (widget_check(expression).unwrap(), Instant::now());
    let message = checks.health("example.com", "Widget", object).message;
    assert!(start.elapsed() < PATIENCE, "{expression}");
    message
}

#[test]
fn what_is_outside_the_subset_is_refused_by_name() {
    let rows = [
        ("env", "`env/0`"),
        ("$ENV.HOME", "`$ENV`"),
        ("$__loc__", "`$__loc__`"),
        ("[now]", "`now/0`"),
        ("{a: input}", "`input/0`"),
        (".[halt]", "`halt/0`"),
        (r#""\(debug)""#, "`debug/0`"),
        ("{(halt_error): 1}", "`halt_error/0`"),
        ("range(9)", "`range/1`"),
        ("select(repeat(.))", "`repeat/1`"),
        ("_main", "`_main/0`"),
        ("def f: f; f", "`def`"),
        ("reduce .[] as $x (.; .)", "`reduce`"),
        (r#"@sh "a""#, "`@sh`"),
        (". as [$a] | $a", "destructuring"),
        (".a = 1", "assignment"),
        (r#"include "a"; ."#, "not valid jq"),
        ("if . then", "expected term at the end"),
        ("(.a", "expected closing parenthesis"),
    ];
    for (expression, cause) in rows {
        let refusal = widget_check(expression).err().unwrap_or_else(|| panic!("{expression} was accepted"));
        assert!(refusal.contains(&format!("`{expression}`")) && refusal.contains(cause), "{refusal}");
    }
    assert!(widget_check(&" ".repeat(4097)).err().unwrap().contains("longer than 4096 bytes"));
}

#[test]
fn runaway_expressions_are_stopped_even_inside_try() {
    let object = json!({"list": (0..3000).collect::<Vec<_>>(), "text": "a".repeat(20_000)});
    for expression in [
        format!("1{}", " | (., .)".repeat(40)),
        format!(".text{}", " | . + .".repeat(40)),
        format!("1{} | tojson", " | [., .]".repeat(40)),
        format!(".text{}", " | [.] | tojson".repeat(20)),
        ".list as $l | $l[] | $l[] | $l[] | empty".into(),
        ".list as $l | $l[] | $l[] | try $l.a catch empty".into(),
        ".list | contains(reverse)".into(),
        r#".text as $t | .list | join($t)"#.into(),
        r#".text | split("") | add"#.into(),
        r#".text as $t | .list[] | $t | test("a{50}b")"#.into(),
    ] {
        let message = message(&format!(r#"try [{expression}] catch "Healthy""#), &object);
        assert!(message.contains("too much work"), "{expression}: {message}");
    }
}

#[test]
fn an_honest_expression_can_go_over_a_large_object() {
    let member = |id| json!({"id": id, "state": "up", "note": "x".repeat(200)});
    let object = json!({"status": {"members": (0..4000).map(member).collect::<Vec<_>>()}});
    let expression = r#"if all(.status.members[]; .state == "up") then "Healthy" else "Degraded" end"#;
    assert_eq!(message(expression, &object), "");
}

#[test]
fn any_nesting_is_refused_or_runs_in_half_of_a_threads_stack() {
    let finished = std::thread::Builder::new().stack_size(1 << 20).spawn(run_the_deepest_of_each_form).unwrap().join();
    assert!(finished.is_ok());
}

fn run_the_deepest_of_each_form() {
    let forms = [
        ("[", "]"),
        ("(", ")|."),
        ("-", ""),
        ("{a:", "}"),
        ("\"\\(", ")\""),
        ("try ", ""),
        ("1|", ""),
        ("1,", ""),
        ("1+", ""),
        ("1*", ""),
        ("(1==", ")"),
        ("any(1;", ")"),
        ("[1]|any(", ")"),
        ("[1]|min_by(", ")"),
        ("[1]|sort_by(", ")"),
        ("null[", "]?"),
        (". as $a|", ""),
        ("if 1 then ", " end"),
    ];
    let nested = forms.map(|(open, close)| {
        Box::new(move |depth| format!("{}1{}", open.repeat(depth), close.repeat(depth))) as Box<dyn Fn(usize) -> String>
    });
    let chained =
        [("", ".a", ""), ("{", "a,", "}"), ("\"", "\\n", "\""), ("if null then 1 ", "elif null then 1 ", "end")].map(
            |(open, link, close)| Box::new(move |length| format!("{open}{}{close}", link.repeat(length))) as Box<_>,
        );
    for form in nested.into_iter().chain::<[Box<dyn Fn(usize) -> String>; 4]>(chained) {
        let longest = (4096 - form(0).len()) / (form(1).len() - form(0).len());
        let refusal = widget_check(&form(longest)).err().unwrap_or_else(|| panic!("{} was accepted", form(2)));
        assert!(refusal.contains("deep"), "{refusal}");
        let deepest = (1..100).rev().find_map(|depth| widget_check(&form(depth)).ok()).unwrap();
        assert_eq!(deepest.health("example.com", "Widget", &json!({})).state, HealthState::Unknown);
    }
}

fn random_expression(rng: &mut fastrand::Rng, depth: u32) -> String {
    let leaves = ". .. .[]? .list .list[] .text .[-1]? .[1:]? $v 1e308 99999999999999999999 -9223372036854775808 0 \
        \"\" null add keys length sort unique reverse tojson fromjson tonumber to_entries floor abs max type error";
    let forms = "A|B A,B A+B A*B A-B A/B A%B A//B A<B A==B [A] {a:A,b:B} A[B]? A[B:]? A? \"\\(A)\\(B)\" map(A) \
        select(A) join(A) split(A) contains(A) index(A) has(A) test(A) limit(A;B) group_by(A) any(A;B) ltrimstr(A)";
    let choices: Vec<_> = if depth == 0 { leaves } else { forms }.split(' ').collect();
    let choice = choices[rng.usize(..choices.len())];
    let part = |c| match c {
        'A' | 'B' => format!("({})", random_expression(rng, depth - 1)),
        _ => c.to_string(),
    };
    choice.chars().map(part).collect()
}

#[test]
fn no_allowed_expression_hangs_or_panics() {
    let object = json!({"list": [1, "two", [3, null], {"four": 4.5}], "text": "héllo, wörld"});
    for seed in 0..300 {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let depth = rng.u32(1..5);
        let message = message(&format!(". as $v | {}", random_expression(rng, depth)), &object);
        assert!(message.starts_with("the health check for Widget"), "seed {seed}: {message}");
    }
}

#[test]
fn a_damaged_expression_is_refused_or_runs() {
    let sample = r#".list as $l | if any($l[1:][]?; type == "string") and (.text | test("^h[a-é]+")) then
        {status: "Healthy", message: "\(.text[2:-1] | split(",") | join("\u00e9")) \(-1e3 % 7 // 0)"} else try error catch . end"#;
    let object = json!({"list": [1, "two", [3, null]], "text": "héllo, wörld"});
    let pieces = "(¦)¦[¦]¦{¦}¦\"¦\\¦\\(¦\\u¦|¦,¦;¦:¦.¦..¦?¦$¦@¦#¦\n¦-¦é¦0¦1e999¦ as ¦::";
    let copies = holdfast_test_inputs::damaged(sample.as_bytes(), pieces, 2000);
    let checks = copies.filter_map(|copy| widget_check(&String::from_utf8_lossy(&copy)).ok());
    let healthy = checks.filter(|checks| checks.health("example.com", "Widget", &object).state == HealthState::Healthy);
    assert!(healthy.count() > 20);
}
