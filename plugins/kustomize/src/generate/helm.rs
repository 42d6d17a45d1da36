//! `helmCharts` and its other spellings, which the helm plugin renders.

use holdfast_sdk::{EntryKind, Node, Origin, Remote, Text, path};
use serde_json::json;

use crate::{
    Result,
    fields::{Fields, Located, wrong_type},
    folder::Folder,
    id::or,
    led_from, patch,
    provenance::Author,
    read::{self, Source},
    resources::Resources,
    scalars,
};

/// Keeps `namespace` off a chart's objects. The chart was told the namespace, and may have reasons to use another.
pub const HELM_GENERATED: &str = "internal.config.kubernetes.io/helm-generated";

#[derive(Default)]
pub struct Chart {
    origin: Origin,
    home: Text,
    name: Text,
    version: Text,
    repo: Text,
    devel: bool,
    release_name: Text,
    name_template: Located,
    namespace: Text,
    values_file: Located,
    values_inline: Option<Node>,
    values_merge: Located,
    additional_values_files: Vec<Located>,
    include_crds: bool,
    skip_hooks: bool,
    skip_tests: bool,
    kube_version: Text,
    api_versions: Vec<Located>,
}

/// Where a chart's files are.
struct Place {
    folder: String,
    /// Where kustomize would have unpacked it, if it was fetched.
    stands_for: Option<String>,
}

impl Chart {
    /// A kustomization's `helmCharts`, then those of `helmChartInflationGenerator`.
    pub fn read_all(fields: &mut Fields) -> Result<Vec<Self>> {
        let home = fields.record("helmGlobals", read_home)?;
        let mut charts = fields.records("helmCharts", Self::read)?;
        charts.extend(fields.records("helmChartInflationGenerator", Self::read_older)?);
        let home = home.or_else(|| charts.iter().map(|chart| chart.home.clone()).rfind(|home| !home.is_empty()));
        Ok(charts.into_iter().map(|chart| Self { home: home.clone().unwrap_or_default(), ..chart }).collect())
    }

    pub fn read_builtin(fields: &mut Fields) -> Result<Self> {
        Ok(Self { home: read_home(fields)?, ..Self::read(fields)? })
    }

    fn read(fields: &mut Fields) -> Result<Self> {
        fields.flag("debug")?;
        Ok(Self {
            origin: fields.origin.clone(),
            home: Text::default(),
            name: fields.text("name")?,
            version: fields.text("version")?,
            repo: fields.text("repo")?,
            devel: fields.flag("devel")?,
            release_name: fields.text("releaseName")?,
            name_template: fields.located("nameTemplate")?,
            namespace: fields.text("namespace")?,
            values_file: fields.located("valuesFile")?,
            values_inline: read_values(fields, "valuesInline")?,
            values_merge: fields.located("valuesMerge")?,
            additional_values_files: fields.texts("additionalValuesFiles")?,
            include_crds: fields.flag("includeCRDs")?,
            skip_hooks: fields.flag("skipHooks")?,
            skip_tests: fields.flag("skipTests")?,
            kube_version: fields.text("kubeVersion")?,
            api_versions: fields.texts("apiVersions")?,
        })
    }

    fn read_older(fields: &mut Fields) -> Result<Self> {
        for ignored in ["chartRepoName", "helmBin", "helmHome", "releaseNamespace", "extraArgs"] {
            fields.get(ignored);
        }
        Ok(Self {
            origin: fields.origin.clone(),
            home: fields.text("chartHome")?,
            name: fields.text("chartName")?,
            version: fields.text("chartVersion")?,
            repo: fields.text("chartRepoUrl")?,
            release_name: fields.text("releaseName")?,
            values_file: fields.located("values")?,
            values_inline: read_values(fields, "valuesLocal")?,
            values_merge: fields.located("valuesMerge")?,
            ..Self::default()
        })
    }

    /// `namespace` serves if the chart sets none.
    pub fn run(&self, folder: &Folder, namespace: &str, author: &Author, resources: &mut Resources) -> Result<()> {
        let added = self.render(folder, namespace, resources).and_then(|mut objects| {
            for object in &mut objects {
                object.map_at(&["metadata", "annotations"])?.insert(HELM_GENERATED, "true");
                author.generated(object)?;
            }
            resources.add_objects(objects)
        });
        added.map_err(|fault| led_from(fault, "while rendering the chart of", &self.origin))
    }

    fn render(&self, folder: &Folder, namespace: &str, resources: &Resources) -> Result<Vec<Node>> {
        let release_name = self.release_name()?;
        let place = self.locate(folder)?;
        let mut layers = vec![self.values(folder, &place, resources)?];
        for file in &self.additional_values_files {
            layers.push(place.source(folder, file)?);
        }
        let layers = layers.iter().map(|layer| json!({"name": layer.start.file.as_deref(), "text": layer.text}));
        let mut params = json!({
            "releaseName": release_name,
            "namespace": or(&self.namespace, or(namespace, "default")),
            "extraValues": layers.collect::<Vec<_>>(),
            "skipCrds": !self.include_crds,
            "skipHooks": self.skip_hooks,
            "skipTests": self.skip_tests,
        });
        // Where these are not given, the destination cluster's apply.
        if !self.kube_version.is_empty() {
            params["kubeVersion"] = json!(self.kube_version);
        }
        if !self.api_versions.is_empty() {
            params["apiVersions"] = self.api_versions.iter().map(|version| &**version).collect();
        }
        read::unwrap_lists(folder.host.render_with("helm", &place.folder, &params))
    }

    fn release_name(&self) -> Result<&str> {
        let template = &self.name_template;
        if template.contains("{{") || (!template.is_empty() && !self.release_name.is_empty()) {
            return Err(template.error("`nameTemplate` must be a plain name, and cannot go with `releaseName`"));
        }
        Ok(or(&self.release_name, or(template, "release-name")))
    }

    /// A copy under `chartHome` comes before the repository's.
    fn locate(&self, folder: &Folder) -> Result<Place> {
        if self.name.is_empty() {
            return Err(self.origin.error("the chart has no `name`"));
        }
        let local = path::join(&folder.path, &self.local_entry());
        let found = local.as_ref().and_then(|local| folder.host.stat(local));
        if let Some(found) = found.filter(|found| found.kind == EntryKind::Directory) {
            return Ok(Place { folder: found.real_path, stands_for: None });
        }
        if self.repo.is_empty() {
            let missing =
                local.map_or("`chartHome` is outside the repository".into(), |at| format!("there is no {at}"));
            return Err(self.origin.error(format!("{missing}, and the chart has no `repo`")));
        }
        let version = or(&self.version, if self.devel { ">0.0.0-0" } else { "" });
        let fetched = folder.host.fetch(Remote::Chart { repository: &self.repo, name: &self.name, version });
        Ok(Place { folder: fetched, stands_for: Some(local.unwrap_or_default()) })
    }

    fn local_entry(&self) -> String {
        let Self { name, version, .. } = self;
        let home = or(&self.home, "charts");
        if self.repo.is_empty() || version.is_empty() {
            format!("{home}/{name}")
        } else {
            format!("{home}/{name}-{version}/{name}")
        }
    }

    /// `valuesFile`, or else the chart's own values, merged with `valuesInline` as if that were a patch.
    fn values(&self, folder: &Folder, place: &Place, resources: &Resources) -> Result<Source> {
        let mode = or(&self.values_merge, "override");
        if !["override", "merge", "replace"].contains(&mode) {
            return Err(self.values_merge.error("`valuesMerge` must be override, merge or replace"));
        }
        let Some(mut inline) = self.values_inline.clone() else { return self.values_source(folder, place) };
        if mode != "replace" {
            scalars::from_kubernetes(&mut inline);
            let file =
                self.values_source(folder, place)?.documents()?.into_iter().next().filter(|file| !file.is_null());
            if let Some(file) = file {
                let (under, over) = if mode == "override" { (file, inline) } else { (inline, file) };
                inline = patch::merge_values(under, over, resources.schema, folder.host)?;
            }
            scalars::for_kubernetes(&mut inline)?;
        }
        Ok(Source { text: json!(inline).to_string(), start: self.origin.clone() })
    }

    fn values_source(&self, folder: &Folder, place: &Place) -> Result<Source> {
        if !self.values_file.is_empty() {
            return place.source(folder, &self.values_file);
        }
        if place.stands_for.is_some() {
            let own = place.fetched_source(folder, "values.yaml")?;
            return Ok(own.unwrap_or_else(|| Source { text: String::new(), start: self.origin.clone() }));
        }
        folder.source(&Located {
            text: format!("{}/values.yaml", self.local_entry()).into(),
            origin: self.origin.clone(),
        })
    }
}

impl Place {
    /// A kustomization may name a file of the chart as if that had been unpacked beside it.
    fn source(&self, folder: &Folder, entry: &Located) -> Result<Source> {
        let path = path::join(&folder.path, entry).unwrap_or_default();
        let inside = self.stands_for.as_ref().and_then(|local| path.strip_prefix(local)?.strip_prefix('/'));
        let fetched = inside.map(|inside| self.fetched_source(folder, inside)).transpose()?.flatten();
        fetched.map_or_else(|| folder.source(entry), Ok)
    }

    fn fetched_source(&self, folder: &Folder, name: &str) -> Result<Option<Source>> {
        let path = path::child(&self.folder, name);
        folder.host.read(&path).map(|bytes| Source::file(&path, bytes)).transpose()
    }
}

fn read_home(fields: &mut Fields) -> Result<Text> {
    fields.text("configHome").and(fields.text("chartHome"))
}

fn read_values(fields: &mut Fields, name: &'static str) -> Result<Option<Node>> {
    match fields.get(name) {
        Some(values) if values.as_map().is_none() => Err(wrong_type(values, "a map")),
        values => Ok(values.filter(|values| !scalars::is_empty(values)).cloned()),
    }
}
