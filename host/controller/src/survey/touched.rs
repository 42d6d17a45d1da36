//! Whether an Application that cannot render might be where an object is moving to.

use std::time::Instant;

use holdfast_plan::Version;
use holdfast_render::Reads;

use super::{Look, Survey};
use crate::{feed::Subject, shared::Shared};

impl Survey<'_> {
    /// Whether the commits after `since` changed anything that a stuck Application reads, or might read.
    pub(super) async fn was_touched(&self, look: &Look, since: &str) -> bool {
        let Some((own, now)) = self.own.and_then(|own| Some((own, own.snapshot.as_ref()?))) else { return false };
        let (feeds, spec) = (&self.app.tenant.feeds, &look.app.definition().spec);
        if look.parent_reads.is_none() && !self.shares_repository(&look.app) {
            return false;
        }
        // Several sources have no one commit to compare by, so the Application counts as touched.
        let ([own_source], [source]) = (&*own.sources, spec.all_sources()) else { return true };
        if look.parent_reads.is_none() {
            let its_head = feeds.snapshot(&Subject::latest(spec.all_sources()), own.head.since).await;
            if its_head.is_ok_and(|head| head.commit != now.commit)
                && source.target_revision != own_source.target_revision
            {
                return false;
            }
        }
        // A commit that can no longer be fetched proves nothing either.
        let Ok(before) = feeds.snapshot(&Subject::at(&own.sources, since), Instant::now()).await else { return true };
        let (before, reads) = (before.trees, self.reads_of(look, since).await);
        let (now, folder) = (now.trees.clone(), source.path.clone());
        // A broken render may have stopped before it read the file that matters, so its whole folder counts.
        let differs = move |_: &Shared| {
            reads.fingerprint(&before) != reads.fingerprint(&now)
                || holdfast_source::differs(&*before[0], &*now[0], &folder).unwrap_or(true)
        };
        self.shared.blocking(self.app, differs).await.unwrap_or(true)
    }

    /// A failed render may have stopped early and a suspended Application has none, so an earlier one counts too.
    async fn reads_of(&self, look: &Look, since: &str) -> Reads {
        let mut reads = look.parent_reads.clone().unwrap_or_default();
        let earlier = match &look.outlook {
            Some(outlook) => {
                reads.extend(&outlook.reads);
                self.shared.inventory(&look.app).history.last().map(|release| release.version.clone())
            }
            None => Some(Version {
                commit: since.into(),
                sources: look.app.definition().spec.all_sources().into(),
                digest: 0,
            }),
        };
        // It is in our cluster, so our route will do if its own is broken.
        if let Some((version, cluster)) = earlier.zip(self.cluster_of(&look.app).or_else(|| self.cluster_of(self.app)))
        {
            reads.extend(&self.shared.render_version(&look.app, &cluster, &version).await.reads);
        }
        reads
    }
}
