use holdfast_manifest::{Map, Node, check_object, into_objects, packed::Packed, yaml};
use serde_json::{Value as Json, json};

fn read(text: &str) -> Json {
    serde_json::to_value(yaml::parse("f.yaml", text).unwrap()).unwrap()
}

fn refusal(text: &str) -> String {
    yaml::parse("f.yaml", text).unwrap_err().to_string()
}

// The expected values in these tests are what kubectl 1.34 prints for the same text.

#[test]
fn plain_scalars_mean_what_they_do_to_kubectl() {
    assert_eq!(
        read("[y, n, Yes, yEs, on, Off, ~, NULL, '', \"yes\"]"),
        json!([[true, false, true, "yEs", true, false, null, null, "", "yes"]])
    );
    assert_eq!(
        read("[0644, 0o17, 0x1F, -0b11, 1_000, +1, -0, 08, 09.5, _1, 1:30, 9223372036854775807, 0x, 0+1]"),
        json!([[420, 15, 31, -3, 1000, 1, 0, 8, 9.5, "_1", "1:30", 9223372036854775807i64, "0x", "0+1"]])
    );
    assert_eq!(
        read("[1.0, 1e3, .5, 1., 1.10, 1e, 123e4567, ._5, 1.2.3, 2001-01-01, +inf, -nan, =]"),
        json!([[1, 1000, 0.5, 1, 1.1, "1e", "123e4567", "._5", "1.2.3", "2001-01-01", "+inf", "-nan", "="]])
    );
}

#[test]
fn tags_and_keys_mean_what_they_do_to_kubectl() {
    assert_eq!(
        read("[!!str 1, !!int '3', !!float 3, !!binary aGk=, !foo 3, !!bool 'yes', !!null '']"),
        json!([["1", 3, 3, "hi", "3", true, null]])
    );
    assert_eq!(read("{on: 1, 0x10: 2, 1.50: 3, 'yes': 4}"), json!([{"true": 1, "16": 2, "1.5": 3, "yes": 4}]));
}

#[test]
fn what_only_kubernetes_allows_is_read() {
    let text = "é: \"#1\"# one\nb: |# two\n  x\nc: [\"\\\\'\\'\", d]#\n";
    assert_eq!(read(text), json!([{"é": "#1", "b": "x\n", "c": ["\\''", "d"]}]));
    assert!(refusal("a: \"\\q\"\nb: x\\'").starts_with("f.yaml:1: invalid YAML"));
}

#[test]
fn merges_follow_kubectl() {
    let merged = read("- &b {x: 1, z: 2}\n- {x: 5, <<: *b}\n- {<<: [*b, {x: 7, w: 1}], z: 9}\n- {'<<': 1}");
    assert_eq!(merged, json!([[{"x": 1, "z": 2}, {"x": 1, "z": 2}, {"w": 1, "x": 1, "z": 9}, {"<<": 1}]]));
}

#[test]
fn files_as_people_save_them_read_like_clean_ones() {
    let clean = "a: |\n  one\n  two\nb: 1\n---\nc: 2\n";
    let untidy = [
        clean.replace('\n', "\r\n"),
        format!("\u{feff}{clean}"),
        format!("---\n# nothing\n---\n{clean}---\n\n---"),
        clean.replace("---\n", "--- # next\n"),
    ];
    for text in untidy {
        assert_eq!(read(yaml::decode("f.yaml", text.as_bytes()).unwrap()), read(clean), "{text:?}");
    }
    assert_eq!(read("{\n\t\"a\":\"\\ud83d\\ude00\\/\",\n\t\"b\":[1,2]\n}"), json!([{"a": "😀/", "b": [1, 2]}]));
    let fault = yaml::decode("f.yaml", b"a: 1\nb: caf\xe9\n").unwrap_err();
    assert_eq!(fault.to_string(), "f.yaml:2: the file is not UTF-8; save it again as UTF-8");
}

#[test]
fn bad_input_is_refused_at_its_line() {
    assert_eq!(
        refusal("kind: A\nx: 1\nkind: B\n"),
        "f.yaml:3: the key `kind` is already set on line 1; is a `---` missing between two objects?"
    );
    assert!(refusal("a: 1\nb: c: d\n").starts_with("f.yaml:2: invalid YAML"));
    assert!(refusal("a: 1\nb: {{ .Values.x }}\n").starts_with("f.yaml:2: a key cannot be a map"));
    assert_eq!(refusal("a: &a [*a]"), "f.yaml:1: an anchor contains itself");
    assert_eq!(refusal(&"[".repeat(100_000)), "f.yaml:1: nested more than 200 deep");
}

#[test]
fn alias_bombs_are_refused() {
    let mut wide = "a0: &a0 [x, x]\n".to_owned();
    let mut deep = wide.clone();
    for level in 1..300 {
        wide += &format!("a{level}: &a{level} [{}]\n", format!("*a{}, ", level - 1).repeat(9));
        deep += &format!("a{level}: &a{level} [*a{}]\n", level - 1);
    }
    assert!(refusal(&wide).ends_with("aliases expand to more than 2000000 values"));
    assert!(refusal(&deep).ends_with("nested more than 200 deep"));
}

#[test]
fn lists_give_their_items() {
    let text = "{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: SecretList, items: [{metadata: {name: a}}]}]}\n\
                ---\n{apiVersion: x/v1, kind: AllowList, metadata: {name: b}, items: [1]}";
    let objects = into_objects(yaml::parse("f.yaml", text).unwrap()).unwrap();
    assert_eq!(objects.iter().map(|object| object.kind().unwrap()).collect::<Vec<_>>(), ["Secret", "AllowList"]);
    assert!(objects.iter().all(|object| check_object(object).is_ok()));
    let misspelled = into_objects(yaml::parse("f.yaml", "{kind: List, item: []}").unwrap());
    assert_eq!(misspelled.unwrap_err().to_string(), "f.yaml:1: a List needs a list of `items`");
}

#[test]
fn labels_and_annotations_are_set_beside_those_that_are_there() {
    let mut object =
        yaml::parse("a.yaml", "metadata:\n  labels: {app: web, team: old}\n  annotations:").unwrap().remove(0);
    object.set_label("team", "db").unwrap();
    object.set_annotation("replicas", "3").unwrap();
    let metadata = json!({"labels": {"app": "web", "team": "db"}, "annotations": {"replicas": "3"}});
    assert_eq!(object, Node::from(json!({"metadata": metadata})));

    let mut object = yaml::parse("a.yaml", "metadata:\n  annotations: [a]").unwrap().remove(0);
    let fault = object.set_annotation("a", "b").unwrap_err().to_string();
    assert!(fault.starts_with("a.yaml:2"), "{fault}");
}

#[test]
fn typed_reads_report_the_line() {
    #[derive(Debug, serde::Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Settings {
        ports: Vec<u16>,
    }
    let typed = |text| yaml::parse("f.yaml", text).unwrap()[0].deserialize_into::<Settings>();
    assert_eq!(typed("ports: [80]").unwrap().ports, [80]);
    assert!(typed("ports:\n- 80\n- http\n").unwrap_err().to_string().starts_with("f.yaml:3: invalid type"));
    assert!(typed("ports: []\nhosts:\n- a\n").unwrap_err().to_string().starts_with("f.yaml:2: unknown field `hosts`"));
}

fn random_text(rng: &mut fastrand::Rng) -> String {
    let pieces = "a|yes|1|0x|.5|e3|-|--|---|...|: |:| #|#| |\n|\n\n|\t|\r|\"|'|\\|{|[|,|&|*|!|%|@|`|<<|~|?|>|é|\u{85}|\u{2028}|\0|\u{feff}|m";
    let pieces: Vec<_> = pieces.split('|').chain(["|"]).collect();
    let repeats = if rng.u8(..) == 0 { 600 } else { 1 };
    (0..rng.usize(0..5)).map(|_| pieces[rng.usize(..pieces.len())]).collect::<String>().repeat(repeats)
}

fn random_node(rng: &mut fastrand::Rng, depth: u32) -> Node {
    match rng.u8(0..if depth == 0 { 5 } else { 8 }) {
        0 => [Node::null(), true.into(), rng.i64(..).into(), json!(rng.f64() * 1e-9).into()][rng.usize(..4)].clone(),
        1..5 => random_text(rng).into(),
        5 => (0..rng.usize(..4)).map(|_| random_node(rng, depth - 1)).collect::<Vec<_>>().into(),
        _ => {
            let mut map = Map::default();
            (0..rng.usize(..4)).for_each(|_| map.insert(&random_text(rng), random_node(rng, depth - 1)));
            map.into()
        }
    }
}

#[test]
fn what_is_written_or_packed_reads_back_the_same() {
    for seed in 0..5000 {
        let node = Node::from(vec![random_node(&mut fastrand::Rng::with_seed(seed), 3)]);
        let mut text = String::new();
        yaml::write(&node, &mut text);
        let read = yaml::parse("f.yaml", &text).unwrap_or_else(|fault| panic!("seed {seed}: {fault}\n{text}"));
        assert_eq!(read, [node], "seed {seed}:\n{text}");
        let packed = Packed::new(&read[0]);
        assert_eq!(packed.unpack().unwrap(), read[0], "seed {seed}");
        assert_eq!(Packed::new(&packed.unpack().unwrap()), packed, "seed {seed}");
    }
}

#[test]
fn a_packed_object_with_a_false_size_is_refused() {
    let packed = Packed::new(&yaml::parse("f.yaml", "a: [é, {b: c}]").unwrap()[0]);
    for at in 0..packed.nodes.len() {
        for size in [0, packed.nodes[at].size + 1, u32::MAX] {
            let mut damaged = packed.clone();
            damaged.nodes[at].size = size;
            assert!(damaged.unpack().is_err(), "node {at} with size {size}");
        }
    }
}
