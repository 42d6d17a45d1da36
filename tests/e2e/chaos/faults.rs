//! What goes wrong around the controller.

use fastrand::Rng;
use serde_json::Value;

use super::{proxy::Mode, stage::Stage};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    ApiCrash,
    Api429,
    Api5xx,
    Api410,
    ApiLosesAnswers,
    GitAway,
    GitHangs,
    VaultSealed,
    VaultHangs,
    CacheDamaged,
    DiskFull,
}

pub const FAULTS: [Fault; 11] = {
    use Fault::*;
    [
        ApiCrash,
        Api429,
        Api5xx,
        Api410,
        ApiLosesAnswers,
        GitAway,
        GitHangs,
        VaultSealed,
        VaultHangs,
        CacheDamaged,
        DiskFull,
    ]
};

impl Fault {
    /// Whether the two can be on at once.
    pub fn goes_with(self, other: Self) -> bool {
        self.target() != other.target()
    }

    fn target(self) -> &'static str {
        match self {
            Self::ApiCrash | Self::Api429 | Self::Api5xx | Self::Api410 | Self::ApiLosesAnswers => "api",
            Self::GitAway | Self::GitHangs => "git",
            Self::VaultSealed | Self::VaultHangs => "vault",
            Self::CacheDamaged | Self::DiskFull => "disk",
        }
    }

    pub fn begin(self, stage: &mut Stage, rng: Rng) {
        stage.note(&format!("{self:?}"), "");
        match self {
            Self::ApiCrash => stage.scene.plane().crash(),
            Self::Api429 => stage.api.set(Mode::Refuses(&[429])),
            Self::Api5xx => stage.api.set(Mode::Refuses(&[500, 502, 503, 504])),
            Self::Api410 => stage.api.set(Mode::ExpiresWatches),
            Self::ApiLosesAnswers => stage.api.set(Mode::LosesAnswers),
            Self::GitAway => stage.git.set(Mode::HangsUp),
            Self::GitHangs => stage.git.set(Mode::Hangs),
            Self::VaultSealed => drop(stage.vault.post("sys/seal", Value::Null)),
            Self::VaultHangs => stage.vault.signal("STOP"),
            Self::CacheDamaged => *stage.counts.entry("damaged file".into()).or_default() += stage.disk.damage(rng),
            Self::DiskFull => stage.disk.fill(),
        }
    }

    pub fn end(self, stage: &mut Stage) {
        match self {
            Self::ApiCrash | Self::CacheDamaged => {}
            Self::Api429 | Self::Api5xx | Self::Api410 | Self::ApiLosesAnswers => stage.api.set(Mode::Sound),
            Self::GitAway | Self::GitHangs => stage.git.set(Mode::Sound),
            Self::VaultSealed => stage.vault.unseal(),
            Self::VaultHangs => stage.vault.signal("CONT"),
            Self::DiskFull => stage.disk.free(),
        }
        if self.target() == "vault" {
            stage.rotate_secret();
        }
    }
}
