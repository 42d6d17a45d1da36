//! Child Applications that the renders add, change or drop, before their parents have applied that.

use std::{collections::HashSet, sync::Arc};

use holdfast_api::{GROUP, MAX_GENERATIONS};
use holdfast_objects::ObjectId;
use holdfast_plan::Child;

use super::{Look, Survey};
use crate::{
    app::{App, Definition},
    outlook::Outlook,
};

impl Look {
    pub(super) fn has_children(&self) -> bool {
        self.outlook.as_deref().and_then(Outlook::target).is_some_and(|target| !target.children.is_empty())
    }
}

impl Survey<'_> {
    pub(super) async fn prospects(&self, existing: impl Iterator<Item = &Look>) -> Vec<Look> {
        let as_parent =
            |look: &Look| look.outlook.clone().filter(|_| look.has_children() && self.server_of(&look.app).is_empty());
        let mut parents: Vec<_> = existing.filter_map(as_parent).collect();
        let (mut own, mut names, mut looks) =
            (self.own.filter(|_| self.app.server().is_empty()), HashSet::new(), Vec::new());
        for _ in 0..MAX_GENERATIONS {
            let mut new = Vec::new();
            for parent in parents.iter().map(Arc::as_ref).chain(own.take()) {
                let prospects =
                    parent.target().into_iter().flat_map(|it| &it.children).filter_map(|it| self.prospect(it));
                new.extend(
                    prospects.filter(|it| names.insert(it.name.clone())).map(|it| (it, Some(parent.reads.clone()))),
                );
            }
            let generation = self.look_at(new).await;
            parents = generation.iter().filter_map(as_parent).collect();
            looks.extend(generation);
        }
        looks
    }

    /// A stand-in for a child that is new, or whose manifest differs from what is applied.
    fn prospect(&self, child: &Child) -> Option<Arc<App>> {
        let is_as_rendered = |app: &Arc<App>| *app.definition().spec == child.spec;
        // We may see a commit before our parent has applied it to us, and must not prune what we are about to render.
        let changes_us = |app: &Arc<App>| {
            let spec = &app.definition().spec;
            self.own.is_some()
                && (spec.all_sources(), &spec.destination) != (child.spec.all_sources(), &child.spec.destination)
        };
        let is_news = |app: Arc<App>| if app.uid == self.app.uid { changes_us(&app) } else { !is_as_rendered(&app) };
        if child.id.namespace != self.app.tenant.name || !self.app.tenant.app(&child.id.name).is_none_or(is_news) {
            return None;
        }
        let mut prospects = self.app.tenant.prospects.lock();
        prospects.retain(|_, prospect| prospect.strong_count() > 0);
        let slot = prospects.entry(child.id.name.to_string()).or_default();
        Some(slot.upgrade().filter(is_as_rendered).unwrap_or_else(|| {
            let prospect =
                App::new("", &child.id.name, self.app.tenant.clone(), Definition::of_spec(Ok(child.spec.clone())));
            *slot = Arc::downgrade(&prospect);
            prospect
        }))
    }

    /// The names of the child Applications that their parents no longer render.
    pub(super) fn leaving<'a>(&self, looks: impl Iterator<Item = &'a Look>) -> HashSet<String> {
        let own = self.shared.inventory(self.app);
        let others =
            looks.filter_map(|look| Some((look.sibling.inventory.clone(), look.outlook.as_deref()?.target()?.clone())));
        let mut names = HashSet::new();
        for (inventory, target) in others.chain(self.own.and_then(Outlook::target).map(|target| (own, target.clone())))
        {
            let is_dropped = |id: &&ObjectId| id.group_kind() == (GROUP, "Application") && !target.wants(id);
            names.extend(inventory.entries.keys().filter(is_dropped).map(|id| id.name.to_string()));
        }
        names
    }
}
