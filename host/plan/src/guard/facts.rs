//! What the guard is told about the world.

use std::collections::{BTreeSet, HashMap};

use holdfast_manifest::Node;
use holdfast_objects::{ObjectId, is_finished};
use serde_json::Value;

use super::{Limits, Siblings};
use crate::{Keep, Millis, Options};

#[derive(Default)]
pub struct Facts {
    pub now: Millis,
    /// For the id of a hold, should one begin.
    pub nonce: String,
    pub limits: Limits,
    /// Automation may prune.
    pub prune: bool,
    /// An uncached second render did not give the same objects.
    pub second_render_differs: bool,
    /// Each candidate, read fresh. One that is left out could not be read.
    pub live: HashMap<ObjectId, Option<Live>>,
    /// For a candidate, what the cluster would delete along with it that cannot be rendered again.
    pub takes_along: HashMap<ObjectId, String>,
    /// The tenant's other Applications, and those that the renders would add.
    pub siblings: Siblings,
    /// The guard settings of the child Applications that exist.
    pub children: HashMap<ObjectId, Limits>,
    /// The hold ids that Approvals for this Application name.
    pub approvals: BTreeSet<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Live {
    pub uid: String,
    pub resource_version: String,
    pub nonce: Option<String>,
    pub on_prune: Keep,
    pub on_cascade: Keep,
    /// The finalizers that it waits for, if it is being deleted.
    pub terminating: Option<Vec<String>>,
    /// A Job or Pod that has run to its end.
    pub finished: bool,
    /// An Application that would delete its objects with it.
    pub cascades: bool,
    /// For a CRD, the group and kind that it defines.
    pub defines: Option<(String, String)>,
}

impl Live {
    /// Reads an object as the API server returned it.
    pub fn of(id: &ObjectId, object: &Value) -> Self {
        let metadata = &object["metadata"];
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let finalizers: Vec<_> = metadata["finalizers"].as_array().into_iter().flatten().map(text).collect();
        let marks =
            serde_json::json!({"metadata": {"labels": metadata["labels"], "annotations": metadata["annotations"]}});
        // An option that cannot be read may have been meant to keep the object.
        let unreadable =
            Options { on_prune: Keep::UntilConfirmed, on_cascade: Keep::UntilConfirmed, ..Options::default() };
        let options = Options::default().for_object(&Node::from(marks), &mut Vec::new()).unwrap_or(unreadable);
        Self {
            uid: text(&metadata["uid"]),
            resource_version: text(&metadata["resourceVersion"]),
            nonce: metadata["labels"][crate::NONCE_LABEL].as_str().map(str::to_owned),
            on_prune: options.on_prune,
            on_cascade: options.on_cascade,
            finished: is_finished(&id.group, &id.kind, object),
            cascades: id.kind == "Application"
                && finalizers.iter().any(|finalizer| holdfast_api::is_cascade_finalizer(finalizer)),
            defines: (id.kind == "CustomResourceDefinition")
                .then(|| (text(&object["spec"]["group"]), text(&object["spec"]["names"]["kind"]))),
            terminating: (!metadata["deletionTimestamp"].is_null()).then_some(finalizers),
        }
    }
}
