//! Parses the templates of a chart and its subcharts, and runs them.

use std::{cell::Cell, cmp::Reverse, rc::Rc};

use holdfast_gotemplate::{Error, Map, MapKind, Run, Templates, Tree, Value, bytes};
use holdfast_sdk::{Diagnostic, Node, Origin};

use crate::{
    Params, Result,
    chart::{Chart, File},
    files::Files,
    glob::base_name,
    manifests, schema,
    values::{self, Nulls},
    world::{TEXT_LABEL, World, without_no_value},
};

/// Helm's limit, which leaves room for suffixes in names.
const MAX_RELEASE_NAME: usize = 53;

/// The calls shown from each end of a long chain.
const SHOWN_CALLS: usize = 6;

pub struct Renderer<'a> {
    chart: &'a Chart,
    given: Map,
    unused_values: Cell<Option<Map>>,
    params: &'a Params,
    world: &'a World<'a>,
    pub release_name: String,
    pub namespace: String,
    templates: Templates,
    /// Those that have an output, in the order they run.
    sources: Vec<Source>,
}

struct Source {
    /// Such as `parent/charts/child/templates/a.yaml`.
    name: String,
    base_path: String,
    file: Rc<File>,
    /// Its chart, counted with parents before children.
    chart: usize,
}

impl<'a> Renderer<'a> {
    pub fn new(chart: &'a Chart, given: Map, params: &'a Params, world: &'a World<'a>) -> Result<Self> {
        let chosen = |text: &String| Some(text.clone()).filter(|text| !text.is_empty());
        let release_name = chosen(&params.release_name).unwrap_or_else(|| world.host.app_name());
        check_release_name(&release_name)?;
        let namespace =
            chosen(&params.namespace).or_else(|| world.host.namespace()).unwrap_or_else(|| "default".to_owned());
        let values = values::coalesced(chart, &given, Nulls::Delete)?;
        if !params.skip_schema_validation {
            schema::check(chart, &values, world)?;
        }
        let (mut sources, mut templates) = (Vec::new(), Templates::default());
        list(chart, &chart.metadata.name, &mut 0, &mut sources);
        // The last definition of a name wins, so a parent's replaces its subchart's.
        sources.sort_by_cached_key(|source| Reverse((source.name.matches('/').count(), source.name.clone())));
        sources.dedup_by(|a, b| a.name == b.name);
        for source in &sources {
            let text = bytes::into_text(source.file.to_vec(world.host)?);
            let tree = Tree::parse(&source.file.origin, text, world).map_err(diagnostic)?;
            templates.add(&source.name, &tree, !is_partial(&source.name));
        }
        sources.retain(|source| !is_partial(&source.name));
        Ok(Self {
            chart,
            given,
            unused_values: Some(values).into(),
            params,
            world,
            release_name,
            namespace,
            templates,
            sources,
        })
    }

    pub fn template_paths(&self) -> impl Iterator<Item = String> {
        self.sources.iter().map(|source| source.file.origin.clone())
    }

    /// Templates change their values, so each call starts from new ones.
    pub fn objects(&self) -> Result<Vec<Node>> {
        let values =
            self.unused_values.take().map_or_else(|| values::coalesced(self.chart, &self.given, Nulls::Delete), Ok)?;
        let release = Map::from_iter([
            ("Name", self.release_name.as_str().into()),
            ("Namespace", self.namespace.as_str().into()),
            ("IsInstall", true.into()),
            ("IsUpgrade", false.into()),
            ("Revision", Value::int(1)),
            ("Service", "Helm".into()),
        ]);
        let mut scopes = Vec::new();
        self.scope(self.chart, values, &release, &mut scopes);
        let mut run = Run::new(&self.templates, self.world);
        let mut outputs = Vec::new();
        for Source { name, base_path, file, chart } in &self.sources {
            let template = Map::from_iter([("Name", name.as_str().into()), ("BasePath", base_path.as_str().into())]);
            scopes[*chart].insert("Template", template.with_kind(MapKind::Values));
            let text =
                run.include(name, scopes[*chart].clone().with_kind(MapKind::Values).into()).map_err(diagnostic)?;
            // Notes run too, since charts check their values there.
            if !name.ends_with("NOTES.txt") {
                outputs.push((name, &*file.origin, without_no_value(text)));
            }
        }
        outputs.sort_unstable_by_key(|(name, ..)| *name);
        manifests::objects(outputs.into_iter().map(|(_, origin, text)| (origin, text)), self.params, self.world.host)
    }

    /// The dot of a chart's templates.
    fn scope(&self, chart: &Chart, values: Map, release: &Map, scopes: &mut Vec<Map>) -> Map {
        let subcharts = Map::default();
        let scope = Map::from_iter([
            ("Chart", chart.metadata.to_value(scopes.is_empty())),
            ("Files", Value::object(Files(chart.files.clone()))),
            ("Release", release.clone().into()),
            ("Capabilities", Value::Object(self.world.capabilities.clone())),
            ("Values", values.clone().with_kind(MapKind::Values).into()),
            ("Subcharts", subcharts.clone().into()),
        ]);
        scopes.push(scope.clone());
        for subchart in &chart.subcharts {
            let name = &*subchart.metadata.name;
            let own = values.get(name).and_then(|own| own.as_map().cloned()).unwrap_or_default();
            subcharts.insert(name, self.scope(subchart, own, release, scopes));
        }
        scope
    }
}

fn is_partial(name: &str) -> bool {
    base_name(name).starts_with('_')
}

fn list(chart: &Chart, path: &str, charts: &mut usize, sources: &mut Vec<Source>) {
    for file in chart.templates.iter().filter(|file| !chart.metadata.is_library() || is_partial(&file.name)) {
        let (name, base_path) = (format!("{path}/{}", file.name), format!("{path}/templates"));
        sources.push(Source { name, base_path, file: file.clone(), chart: *charts });
    }
    *charts += 1;
    for subchart in &chart.subcharts {
        list(subchart, &format!("{path}/charts/{}", subchart.metadata.name), charts, sources);
    }
}

fn check_release_name(name: &str) -> Result<()> {
    let is_label = |label: &str| {
        label.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
            && !label.is_empty()
            && label.trim_matches('-') == label
    };
    if name.len() <= MAX_RELEASE_NAME && name.split('.').all(is_label) {
        return Ok(());
    }
    Err(Diagnostic::new(format!(
        "the release name {name:?} must be a DNS name in lower case of at most {MAX_RELEASE_NAME} characters; set `releaseName`"
    )))
}

/// At the innermost place that is in a file, with the calls that led there.
fn diagnostic(error: Error) -> Diagnostic {
    let (chain, mut message) = (error.chain(), error.message().trim().to_owned());
    let Some(first) = chain.iter().position(|place| &*place.file != TEXT_LABEL) else {
        return Diagnostic::new(message);
    };
    for (at, place) in chain.iter().enumerate().filter(|_| chain.len() > 1) {
        if at < SHOWN_CALLS || at + SHOWN_CALLS >= chain.len() {
            message += &format!("\n  {} {place}", if at == 0 { "at" } else { "from" });
        } else if at == SHOWN_CALLS {
            message += &format!("\n  … {} more", chain.len() - 2 * SHOWN_CALLS);
        }
    }
    Origin::file(&chain[first].file).at_line(chain[first].line).error(message)
}
