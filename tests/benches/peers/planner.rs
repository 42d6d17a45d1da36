//! The planner alone: one Application of 10,000 objects beside ten of 1,000. Its time per object must stay level.

use std::{sync::Arc, time::Duration};

use holdfast_api::ApplicationSpec;
use holdfast_manifest::{Node, packed::Packed};
use holdfast_objects::{ObjectId, Rendered};
use holdfast_plan::{
    Apis, Applied, Fleet, Inventory, KindInfo, Occasion, Target,
    guard::{self, Facts, Live, Sibling},
};
use serde_json::json;

use crate::timing::{Table, interleave, show, time};

const SMALL: usize = 1_000;
const LARGE: usize = 10_000;
const RUNS: usize = 11;
const SIBLINGS: usize = 10;
const COMMIT: Occasion = Occasion { now: 0, commit: "new", previous_commit: "old", source_changed: true };

pub fn run(table: &mut Table) {
    let renders = sizes(|size| render("web", 0..size));
    compare(table, "Target::new", &renders, |rendered| time(|| fit(rendered)));

    let unchanged = sizes(|size| Scene::new(size, render("web", 0..size), Vec::new(), (0, 0)));
    compare(table, "Fleet, first seen", &unchanged, |scene| time(|| scene.fleet()));
    plan(table, "unchanged", &unchanged);
    plan(table, "5 deleted", &sizes(|size| Scene::new(size, render("web", 5..size), Vec::new(), (5, 0))));
    plan(table, "all renamed", &sizes(|size| Scene::new(size, render("api", 0..size), Vec::new(), (0, size))));

    // Half the objects move to siblings, which are together as large as the Application, and five more are deleted.
    let moved = sizes(|size| {
        let (own, share) = (size / SIBLINGS, size / 2 / SIBLINGS);
        let sibling = |at: usize| Sibling {
            is_elsewhere: false,
            name: format!("sibling-{at}"),
            inventory: Arc::new(synced(&fit(&render("web", size + at * own..size + (at + 1) * own)))),
            target: Some(Arc::new(fit(&render(
                "web",
                (size + at * own..size + (at + 1) * own).chain(at * share..(at + 1) * share),
            )))),
            prunes: true,
            unrendered: None,
        };
        Scene::new(size, render("web", size / 2 + 5..size), (0..SIBLINGS).map(sibling).collect(), (5, 0))
    });
    plan(table, "half moved to 10 siblings", &moved);
}

fn plan(table: &mut Table, case: &str, scenes: &Sizes<Scene>) {
    compare(table, &format!("note_departures, {case}"), scenes, |scene| {
        let mut inventory = (*scene.synced).clone();
        time(|| inventory.note_departures(&scene.after, &COMMIT))
    });
    compare(table, &format!("review, {case}"), scenes, |scene| {
        let (mut inventory, facts) = ((*scene.marked).clone(), scene.facts());
        time(|| guard::review(&mut inventory, &scene.after, &facts))
    });
    compare(table, &format!("Fleet, {case}"), scenes, |scene| {
        let (mut fleet, app, saved) = (scene.fleet(), "app".into(), Arc::new(synced(&scene.after)));
        time(|| (fleet.set_target(&app, Some(scene.after.clone())), fleet.set_inventory(&app, saved)))
    });
}

/// Ten small inputs and a large one. They take the same memory, so neither side fits the processor's caches better.
type Sizes<T> = (Vec<T>, T);

fn sizes<T>(make: impl Fn(usize) -> T) -> Sizes<T> {
    ((0..LARGE / SMALL).map(|_| make(SMALL)).collect(), make(LARGE))
}

/// Linear growth gives a ratio of 1, and quadratic growth 10.
fn compare<T>(table: &mut Table, case: &str, (small, large): &Sizes<T>, work: impl Fn(&T) -> Duration) {
    let [large, small] = interleave(RUNS, || work(large), || small.iter().map(&work).sum());
    let growth = large.div_duration_f64(small);
    let verdict = ("<= 2x".to_owned(), growth <= 2.0);
    table.row(case, &show(large), &format!("{} for 10 x 1,000", show(small)), Some(growth), Some(verdict));
}

/// A synced Application and its next commit.
struct Scene {
    before: Arc<Target>,
    after: Arc<Target>,
    synced: Arc<Inventory>,
    marked: Arc<Inventory>,
    siblings: Vec<Sibling>,
}

impl Scene {
    /// `expected` is how many objects the guard clears and holds, which shows that the case is what its name says.
    fn new(size: usize, next: Rendered, siblings: Vec<Sibling>, expected: (usize, usize)) -> Self {
        let (before, after) = (Arc::new(fit(&render("web", 0..size))), Arc::new(fit(&next)));
        let synced = Arc::new(synced(&before));
        let mut marked = (*synced).clone();
        marked.note_departures(&after, &COMMIT);
        let scene = Self { before, after, synced, marked: Arc::new(marked.clone()), siblings };
        let review = guard::review(&mut marked, &scene.after, &scene.facts()).unwrap();
        assert_eq!((review.cleared.len(), marked.held().count()), expected);
        scene
    }

    /// New for each run, since a review leaves an index in them.
    fn facts(&self) -> Facts {
        let live = |id: &ObjectId| (id.clone(), Some(Live { uid: id.name.to_string(), ..Live::default() }));
        let live = self.marked.departures().map(|(id, ..)| live(id)).collect();
        Facts { prune: true, live, siblings: self.siblings.iter().cloned().collect(), ..Facts::default() }
    }

    fn fleet(&self) -> Fleet {
        let mut fleet = Fleet::default();
        let siblings = self.siblings.iter().map(|it| (it.name.as_str(), &it.inventory, it.target.clone()));
        for (app, inventory, target) in siblings.chain([("app", &self.synced, Some(self.before.clone()))]) {
            fleet.set_inventory(&app.into(), inventory.clone());
            fleet.set_target(&app.into(), target);
        }
        fleet
    }
}

fn render(prefix: &str, numbers: impl Iterator<Item = usize>) -> Rendered {
    let service = |number| {
        let name = format!("{prefix}-{number}");
        let spec = json!({"selector": {"app": name}, "ports": [{"name": "http", "port": 80, "targetPort": 8080}]});
        let metadata = json!({"name": name, "labels": {"app": name}});
        let manifest = json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec});
        Arc::new(Packed::new(&Node::from(manifest)))
    };
    Rendered::validate(&numbers.map(service).collect::<Vec<_>>(), false).unwrap()
}

fn fit(rendered: &Rendered) -> Target {
    let spec = json!({"source": {"repoURL": "/git"}, "destination": {"namespace": "shop"}});
    let spec: ApplicationSpec = serde_json::from_value(spec).unwrap();
    let service = KindInfo { plural: "services".into(), namespaced: true, versions: vec!["v1".into()] };
    let apis = Apis { groups: [(String::new(), [("Service".into(), service)].into())].into(), ..Apis::default() };
    Target::new(rendered, &spec, &apis, &<_>::default()).unwrap()
}

fn synced(target: &Target) -> Inventory {
    let mut inventory = Inventory::default();
    for wanted in &target.objects {
        let entry = inventory.intend(wanted, "nonce", false);
        (entry.uid, entry.applied) =
            (Some(wanted.id.name.to_string()), Some(Applied { digest: wanted.digest, fields: 0 }));
    }
    inventory
}
