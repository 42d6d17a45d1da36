//! Small input that asks for a great deal is refused, by the name of the limit.

use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use holdfast_test_support::stdout_of;
use serde_json::json;

use super::{Files, capped, chart, file, limited, manifest, numbered};
use crate::render::{command_line::assert_fails, project::Project};

fn assert_refused(rows: impl IntoIterator<Item = (Files, &'static str, &'static str)>) {
    let project = Project::new();
    for (files, args, cause) in rows {
        assert_fails(&mut capped(&project, files, args), 3, &[cause]);
    }
}

fn laughs() -> String {
    let levels: String = (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9))).collect();
    format!("a0: &a0 x\n{levels}")
}

#[test]
fn in_yaml() {
    let plain = |text: String| vec![file("a.yaml", text)];
    let nested_defaults = format!("x: \"{}{}\"", "${U:-".repeat(33), "}".repeat(33));
    assert_refused([
        (plain(laughs()), "", "app/a.yaml:8: aliases expand to more than 2000000 values"),
        (plain("[".repeat(100_000)), "", "app/a.yaml:1: nested more than 200 deep"),
        (plain("- ".repeat(100_000)), "", "app/a.yaml:1: nested more than 200 deep"),
        (plain("#".repeat((64 << 20) + 1)), "", "app/a.yaml: has 67108865 bytes, which is over the limit of 64 MiB"),
        (plain(numbered(51, "k@: \"a\"#\n")), "", "only 50 such slips"),
        (plain(nested_defaults), "--plugin envsubst", "app/a.yaml:1: expressions are nested more than 32 deep"),
    ]);
}

#[test]
fn the_deepest_nesting_allowed_comes_through_two_stages() {
    let files = vec![manifest("a.yaml", &format!("deep: {}{}\n", "[".repeat(200), "]".repeat(200)))];
    let output = stdout_of(&mut capped(&Project::new(), files, "--plugin directory --plugin envsubst"));
    assert_eq!(output.matches("- ").count(), 199);
}

#[test]
fn in_links() {
    let project = Project::new();
    for (level, name) in (0..20).flat_map(|level| [(level, "a"), (level, "b")]) {
        project.link(&format!("{level}/{name}"), &format!("../{}", level + 1));
    }
    project.repo.write("20/notes", "");
    let command = project.command("0 --plugin directory --param directory.recurse=true");
    assert_fails(&mut limited("-d 1000000 -t 60", &command), 3, &["links lead to folders more than 10000 times"]);
}

#[test]
fn in_kustomizations() {
    let kustomization = |rest: &str| {
        vec![file("kustomization.yaml", format!("resources: [a.yaml]\n{rest}")), manifest("a.yaml", "x: {a: [1]}")]
    };
    let chain = (0..101).map(|at| file(&format!("{}kustomization.yaml", "d/".repeat(at)), "resources: [d]"));
    let copies = json!(vec![json!({"op": "copy", "from": "/x/a", "path": "/x/a/-"}); 30]);
    let replacement = |paths: &str| {
        let target = format!("{{select: {{name: a}}, options: {{create: true}}, fieldPaths: ['{paths}']}}");
        format!("- {{source: {{name: a, fieldPath: x}}, targets: [{target}]}}\n")
    };
    let doubling = format!("replacements:\n{}", numbered(30, &replacement("x.k@")));
    let long_path = format!("replacements:\n{}", replacement(&("a\\.".repeat(100_000) + &"a.".repeat(201))));
    assert_refused([
        (chain.collect(), "", "kustomizations are nested more than 100 deep"),
        (kustomization(&format!("patches: [{{target: {{name: a}}, patch: '{copies}'}}]")), "", "adds over 1000000"),
        (kustomization(&doubling), "", "`x` holds more than 1000000 values"),
        (kustomization(&long_path), "", "the path has more than 200 steps"),
    ]);
}

#[test]
fn in_charts() {
    let mut header = tar::Header::new_gnu();
    header.set_path("sub/zeros").unwrap();
    header.set_size(101 << 20);
    header.set_cksum();
    let mut bomb = GzEncoder::new(Vec::new(), Compression::fast());
    bomb.write_all(header.as_bytes()).unwrap();
    (0..101).for_each(|_| bomb.write_all(&vec![0; 1 << 20]).unwrap());

    let mut schema = json!({"$ref": "#/$defs/0", "$defs": {"40": {}}});
    for at in 0..40 {
        schema["$defs"][at.to_string()] = json!({"allOf": vec![json!({"$ref": format!("#/$defs/{}", at + 1)}); 2]});
    }
    assert_refused([
        (chart("", [file("values.yaml", laughs())]), "", "app/values.yaml:8: aliases expand"),
        (chart("", [file("charts/sub.tgz", bomb.finish().unwrap())]), "", "unpack to more than 100 MiB"),
        (chart("", [file("values.schema.json", schema.to_string())]), "", "over 20000000 steps"),
        (chart("", [file("values.schema.json", r##"{"allOf": [{"$ref": "#"}]}"##)]), "", "over 300 deep"),
        (chart(&"{{if 1}}".repeat(100_000), []), "", "a.yaml:6: nested more than 150 deep"),
        (chart(r#"{{ $t := "{{ tpl . . }}" }}{{ tpl $t $t }}"#, []), "", "runaway recursion"),
    ]);
}
