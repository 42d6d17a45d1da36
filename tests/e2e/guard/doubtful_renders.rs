use std::{sync::Arc, time::Instant};

use holdfast_api::ApplicationSpec;
use holdfast_render::{Context, Job, Lifetime, Options, Pipeline, Renderer, UseCache};
use holdfast_source::{ContentId, Entry, File, Remote, Repositories, SharedTree, Stat, Tree, TreeError};
use holdfast_test_support::{Scene, misbehaving_variant};
use serde_json::json;

use super::{manifests::*, steps::*};
use crate::idle_scene;

#[test]
fn what_only_a_new_plugin_version_dropped_is_held_and_the_rest_is_applied() {
    let mut scene = idle_scene();
    scene.install_plugin("chart", &misbehaving_variant(0));
    scene.start_controller();
    scene.add("web", configs(&numbered("c", 8))).add("web", [object("v1", "ServiceAccount", "robot", json!({}))]);
    let commit =
        scene.deploy("web", json!({"source": {"plugins": [{"name": "chart", "params": {"mode": "versioned"}}]}}));
    let robot = scene.alive("ServiceAccount", "robot");

    scene.install_plugin("chart", &misbehaving_variant(1));
    let hold = scene.held("web", &commit);
    assert_eq!((&hold["rules"], listed(&hold["objects"])), (&json!(["NoCauseInSource"]), vec!["robot"]));

    // A later commit is not the cause either.
    let later = scene.add("web", [config_with("c00", "2")]).commit();
    assert_eq!(scene.held("web", &later)["id"], hold["id"]);
    assert_eq!(scene.get("ConfigMap", "c00").unwrap()["data"]["key"], "2");

    scene.install_plugin("chart", &misbehaving_variant(0));
    scene.synced("web", &later);
    assert_eq!(scene.alive("ServiceAccount", "robot"), robot);

    // Nor is a commit to another folder that arrives together with the plugin.
    scene.controller = None;
    scene.install_plugin("chart", &misbehaving_variant(1));
    let unrelated = scene.add("other", [config("other")]).commit();
    scene.start_controller();
    scene.approve(&scene.held("web", &unrelated));
    scene.await_deleted("ServiceAccount", "robot");
}

/// Gives the first line of each file under the id of the whole.
struct Truncating(SharedTree);

impl Tree for Truncating {
    fn read(&self, path: &str) -> Result<Option<File>, TreeError> {
        let first_line = |bytes: Vec<u8>| bytes.into_iter().take_while(|&byte| byte != b'\n').collect();
        Ok(self.0.read(path)?.map(|file| File { bytes: first_line(file.bytes), id: file.id }))
    }

    fn content_id(&self, path: &str) -> Result<Option<ContentId>, TreeError> {
        self.0.content_id(path)
    }

    fn list(&self, path: &str) -> Result<Option<Vec<Entry>>, TreeError> {
        self.0.list(path)
    }

    fn stat(&self, path: &str) -> Result<Option<Stat>, TreeError> {
        self.0.stat(path)
    }
}

/// Puts a partial render of the commit into the controller's cache, as no known fault can.
fn cache_partial_render(scene: &Scene, commit: &str) {
    let spec: ApplicationSpec = serde_json::from_value(scene.manifest("web", json!({}))["spec"].take()).unwrap();
    let remote = Remote { url: scene.repo.url(), credentials: <_>::default() };
    let repository = Repositories::new(scene.dir().join("git")).get(&remote).unwrap();
    let job = Job {
        tree: Arc::new(Truncating(repository.snapshot(commit, Instant::now()).unwrap().tree)),
        pipeline: Pipeline::of(&spec.all_sources()[0], &<_>::default()).unwrap().into(),
        context: Context {
            tenant: holdfast_api::HOME.to_owned(),
            ..Context::new("web", &spec, &spec.all_sources()[0])
        }
        .into(),
        allow_empty: false,
    };
    let options = Options::new(holdfast_bundled::PLUGINS, Lifetime::Service { concurrency: 1 });
    let renderer = Renderer::new(Options { cache_dir: Some(scene.dir().join("cache")), ..options });
    assert_eq!(renderer.render(&job, UseCache::Yes).result.unwrap().objects().len(), 1);
}

#[test]
fn a_cached_render_that_lacks_an_object_is_caught_by_the_second_render_and_replaced() {
    let mut scene = idle_scene();
    let both = |value| format!("{}\n---\n{}\n", config_with("a", value), config("b"));
    scene.repo.write("web/all.yaml", both("1"));
    scene.start_controller();
    scene.deploy("web", json!({}));
    let (uid, mark) = (scene.alive("ConfigMap", "b"), scene.plane().audit_mark());

    scene.controller = None;
    let commit = scene.repo.write("web/all.yaml", both("2")).commit();
    cache_partial_render(&scene, &commit);
    scene.start_controller();
    assert_says(&scene.event("web", "RenderRefused"), &["SecondRenderDiffers"]);
    scene.synced("web", &commit);
    assert_eq!((scene.alive("ConfigMap", "b"), scene.deletes_since(mark).len()), (uid, 0));
}
