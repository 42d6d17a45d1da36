use std::fmt::Display;

/// How many faults a message lists before it counts the rest.
const MAX_LISTED: usize = 20;

/// Why a render may change nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    pub reason: Reason,
    pub message: String,
}

/// The variants' names are the reasons of the `Rendered` condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    InvalidSpec,
    ClusterUnavailable,
    SourceUnavailable,
    PathNotFound,
    PluginNotFound,
    PluginInvalid,
    DigestMismatch,
    InvalidParams,
    CapabilityDenied,
    PluginError,
    PluginTrapped,
    TimedOut,
    MemoryExceeded,
    StackExceeded,
    OutputTooLarge,
    HostCallFailed,
    SecretUnavailable,
    ObjectsNotKept,
    EmptyRender,
    NotAnObject,
    MalformedObject,
    ConflictingDuplicates,
    UnresolvedSecret,
    ForbiddenObject,
    SecondRenderDiffers,
}

impl Reason {
    pub fn because(self, message: impl Display) -> Refusal {
        Refusal { reason: self, message: message.to_string() }
    }

    /// One line for each fault.
    pub fn listing(self, faults: &[impl Display]) -> Refusal {
        let mut lines: Vec<_> = faults.iter().take(MAX_LISTED).map(ToString::to_string).collect();
        if faults.len() > MAX_LISTED {
            lines.push(format!("and {} more", faults.len() - MAX_LISTED));
        }
        self.because(lines.join("\n"))
    }

    /// Whether trying again might help although nothing that the user controls has changed.
    pub fn may_pass(self) -> bool {
        matches!(
            self,
            Self::SourceUnavailable
                | Self::DigestMismatch
                | Self::TimedOut
                | Self::HostCallFailed
                | Self::SecretUnavailable
                | Self::SecondRenderDiffers
        )
    }
}
