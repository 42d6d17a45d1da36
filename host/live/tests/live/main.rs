mod checks;
mod diff;
mod health;
mod ignore;
mod in_use;
mod jq_limits;
mod pods;

use holdfast_api::HealthCheck;
use holdfast_live::HealthChecks;

/// A health check for `example.com/Widget`.
fn widget_check(expression: &str) -> Result<HealthChecks, String> {
    let (group, kind) = ("example.com".into(), "Widget".into());
    HealthChecks::compile(&[HealthCheck { group, kind, expression: expression.into() }])
}
