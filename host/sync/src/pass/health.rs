use holdfast_api::HealthState;
use holdfast_live::Health;
use holdfast_plan::{Target, Wanted};

use super::{Pass, drift::expires};
use crate::{Error, cluster::Seen};

impl Pass<'_> {
    pub(super) async fn health_of(&mut self, wanted: &Wanted) -> Result<Health, Error> {
        let id = &wanted.id;
        let recorded = self.inventory.entries.get(id).and_then(|entry| entry.uid.as_ref());
        // The watches have the controller's rights, so a tenant learns from them only of what it has written.
        let is_tenants =
            |uid: &String| recorded == Some(uid) || self.fleet(|fleet| fleet.taken_by(self.app.uid, id, uid).is_some());
        let mut seen = self.cluster.seen(id).filter(|seen| !self.cluster.is_impersonating() || is_tenants(&seen.uid));
        // A hook's result must not be read from its earlier self, or be lost to a watch that lags.
        if wanted.hook.is_some() && seen.as_ref().map(|seen| &seen.uid) != recorded {
            let object = self.cluster.get(&self.cluster.path_of(id)?).await?;
            seen = object
                .map(|object| Seen::of(id, &object).into())
                .filter(|seen: &std::sync::Arc<Seen>| Some(&seen.uid) == recorded);
        }
        let Some(seen) = seen else {
            let has_expired = wanted.hook.is_none() && !self.is_unapplied(wanted) && expires(wanted);
            let state = if has_expired { HealthState::Healthy } else { HealthState::Missing };
            // One that awaits adoption exists, but no watch shows it.
            let message = if recorded.is_some() { "it does not exist" } else { "it is not applied yet" };
            return Ok(Health { state, message: message.to_owned() });
        };
        let checks = &self.app.settings.health;
        if !checks.covers(&id.group, &id.kind) {
            return Ok(seen.health.clone());
        }
        // The watches keep only the built-in verdict, so a user's check costs a read for each change.
        if self.memory.health.get(id).is_none_or(|(revision, _)| *revision != seen.revision) {
            let object = self.cluster.get(&self.cluster.path_in(&wanted.api_version, id)?).await?;
            let health =
                object.map_or_else(|| seen.health.clone(), |object| checks.health(&id.group, &id.kind, &object));
            self.memory.health.insert(id.clone(), (seen.revision, health));
        }
        Ok(self.memory.health[id].1.clone())
    }

    /// An Application is as healthy as its worst object.
    pub(super) async fn describe_health(&mut self, target: &Target) -> Result<(), Error> {
        let (mut worst, mut unhealthy) = (None::<(&Wanted, Health)>, 0);
        let (mut running_hook, mut worst_workload) = (None, None::<(&Wanted, HealthState)>);
        for wanted in &target.objects {
            if wanted.hook.is_some() {
                let run = self.inventory.entries.get(&wanted.id).and_then(|entry| entry.hook.as_ref());
                let is_running = self.inventory.operation.is_some() && run.is_some_and(|run| run.succeeded.is_none());
                running_hook = running_hook.or((is_running && wanted.id.kind == "Job").then_some(wanted));
                continue;
            }
            let health = self.health_of(wanted).await?;
            unhealthy += usize::from(health.state != HealthState::Healthy);
            let has_pods = matches!(wanted.id.group_kind(), ("apps", _) | ("batch", "Job"));
            let is_unwell = matches!(health.state, HealthState::Progressing | HealthState::Degraded);
            if has_pods && is_unwell && worst_workload.is_none_or(|(_, state)| health.state > state) {
                worst_workload = Some((wanted, health.state));
            }
            if health.state > worst.as_ref().map_or(HealthState::Healthy, |(_, worst)| worst.state) {
                worst = Some((wanted, health));
            }
        }
        self.report.workload = running_hook.or(worst_workload.map(|(wanted, _)| wanted)).map(|it| it.id.clone());
        self.memory.health.retain(|id, _| target.wants(id));
        self.report.health.status = worst.as_ref().map_or(HealthState::Healthy, |(_, health)| health.state);
        if let Some((wanted, health)) = worst {
            let others = if unhealthy > 1 { format!(" (and {} more)", unhealthy - 1) } else { String::new() };
            self.report.health.message = format!("{}: {}{others}", wanted.id, health.message);
        }
        Ok(())
    }
}
