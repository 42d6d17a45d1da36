//! What the Applications can declare. There are few names, so that they keep running into each other.

use fastrand::Rng;
use holdfast_api::{GROUP, HOME};
use holdfast_objects::ObjectId;
use serde_json::{Value, json};

use self::Kind::*;
use crate::tests::{id, manifest};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Service,
    Config,
    /// A ConfigMap whose variant is the hash in its name.
    Hashed,
    /// `Prune=false`.
    Kept,
    /// `Prune=confirm`.
    Confirm,
    Claim,
    /// Cluster-scoped, in the group whose discovery can fail.
    Widget,
    /// Namespaced, in the same group. Half of them own a claim.
    Database,
    /// A Service with a fixed port: one variant is rejected while another waits to be pruned.
    Port,
    /// An Application. Half of them cascade, and odd revisions have a loose guard.
    Child,
    /// A Namespace.
    Team,
    /// A Service in that Namespace.
    Tenant,
    /// The Namespace `default`.
    System,
}

const KINDS: [Kind; 13] =
    [Service, Config, Hashed, Kept, Confirm, Claim, Widget, Database, Port, Child, Team, Tenant, System];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub kind: Kind,
    pub slot: u8,
    pub variant: u8,
}

const TEAM: Key = Key { kind: Team, slot: 0, variant: 0 };

impl Key {
    /// Each Application has its own Port and Children.
    pub fn random(rng: &mut Rng, app: usize) -> Self {
        let kind = if rng.bool() { KINDS[rng.usize(..3)] } else { KINDS[rng.usize(..KINDS.len())] };
        let slot = match kind {
            Service | Config | Hashed => rng.u8(..20),
            Port | Child => app as u8,
            Team | System => 0,
            _ => rng.u8(..4),
        };
        Self { kind, slot, variant: 0 }
    }

    pub fn of(id: &ObjectId) -> Self {
        match *id.name.as_bytes() {
            [kind, slot, .., variant] if id.name != "default" => {
                Self { kind: KINDS[usize::from(kind - b'a')], slot: slot - b'a', variant: variant - b'0' }
            }
            _ => Self { kind: System, ..TEAM },
        }
    }

    pub fn id(self) -> ObjectId {
        let (kind, slot) = (char::from(b'a' + self.kind as u8), char::from(b'a' + self.slot));
        let name = format!("{kind}{slot}{}{}", if self.kind == Hashed { "-00000" } else { "" }, self.variant);
        match self.kind {
            Service | Kept | Confirm | Port => id("Service", &name),
            Config | Hashed => id("ConfigMap", &name),
            Claim => id("PersistentVolumeClaim", &name),
            Widget => id("Widget", &name),
            Database => id("Database", &name),
            Child => ObjectId::new(GROUP, "Application", HOME, &name),
            Team => id("Namespace", &name),
            Tenant => ObjectId::new("", "Service", &TEAM.id().name, &name),
            System => id("Namespace", "default"),
        }
    }

    pub fn manifest(self, revision: u8) -> Value {
        let mut manifest = manifest(&self.id());
        manifest["spec"] = match self.kind {
            Child => json!({"source": {"repoURL": "/git"}, "guard": {"maxDeletions": max_deletions(revision)}}),
            _ => json!({"revision": revision}),
        };
        if let Kept | Confirm = self.kind {
            let option = if self.kind == Kept { "Prune=false" } else { "Prune=confirm" };
            manifest["metadata"]["annotations"] = json!({"holdfast.dev/sync-options": option});
        }
        manifest
    }

    pub fn is_custom(self) -> bool {
        matches!(self.kind, Widget | Database)
    }

    pub fn can_be_used(self) -> bool {
        matches!(self.kind, Config | Hashed | Claim)
    }

    pub fn can_be_shared(self) -> bool {
        !matches!(self.kind, Port | Child)
    }

    pub fn owns_a_claim(self) -> bool {
        self.kind == Database && self.slot.is_multiple_of(2)
    }

    pub fn cascades(self) -> bool {
        self.kind == Child && self.slot.is_multiple_of(2)
    }
}

/// A Child's setting. The default is 20.
pub fn max_deletions(revision: u8) -> usize {
    if revision.is_multiple_of(2) { 20 } else { 30 }
}
