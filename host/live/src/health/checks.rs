//! An Application's own health rules.

use holdfast_api::{HealthCheck, HealthState};
use serde::Deserialize;
use serde_json::Value;

use super::{Health, health, terminating};
use crate::jq::{Failure, Program};

/// `spec.healthChecks`, compiled.
#[derive(Default)]
pub struct HealthChecks(Vec<Check>);

struct Check {
    group: String,
    kind: String,
    program: Program,
}

impl HealthChecks {
    pub fn compile(checks: &[HealthCheck]) -> Result<Self, String> {
        let mut compiled = Self::default();
        for (index, HealthCheck { group, kind, expression }) in checks.iter().enumerate() {
            let refuse = |cause: &str| format!("spec.healthChecks[{index}] ({kind}): {cause}");
            if compiled.covers(group, kind) {
                return Err(refuse("an earlier check covers the same kind"));
            }
            if kind.is_empty() || kind.contains('*') || group.contains(['*', '/']) {
                return Err(refuse("a check needs an exact kind, and an exact group without a version"));
            }
            if group.is_empty() && kind == "Secret" {
                return Err(refuse("a Secret cannot have a check, since the result could show its values"));
            }
            let program = Program::values(expression).map_err(|cause| refuse(&cause))?;
            compiled.0.push(Check { group: group.clone(), kind: kind.clone(), program });
        }
        Ok(compiled)
    }

    pub fn covers(&self, group: &str, kind: &str) -> bool {
        self.find(group, kind).is_some()
    }

    /// An object's health by the check for its kind, or else by the built-in rules.
    pub fn health(&self, group: &str, kind: &str, object: &Value) -> Health {
        let Some(program) = self.find(group, kind) else { return health(group, kind, object) };
        terminating(group, kind, object).unwrap_or_else(|| {
            verdict(program, object).unwrap_or_else(|cause| {
                Health::new(HealthState::Unknown, format!("the health check for {kind} {cause}"))
            })
        })
    }

    fn find(&self, group: &str, kind: &str) -> Option<&Program> {
        self.0.iter().find(|check| check.group == group && check.kind == kind).map(|check| &check.program)
    }
}

fn verdict(program: &Program, object: &Value) -> Result<Health, String> {
    let results = program.run(object).collect::<Result<Vec<_>, Failure>>().map_err(|failure| failure.to_string())?;
    let [result] = results.as_slice() else { return Err(format!("gave {} results instead of one", results.len())) };
    let state = Some(result.get("status").unwrap_or(result)).filter(|status| status.is_string());
    let Some(state) = state.and_then(|status| HealthState::deserialize(status).ok()) else {
        return Err("must give Healthy, Progressing, Degraded, Suspended, Missing or Unknown, \
                    alone or as {status, message}"
            .into());
    };
    match &result["message"] {
        Value::String(message) => Ok(Health::new(state, message)),
        Value::Null if state == HealthState::Healthy => Ok(Health::HEALTHY),
        Value::Null => Ok(Health::new(state, format!("its health check says {state:?}"))),
        _ => Err("gave a message that is not a string".into()),
    }
}
