use super::*;
use crate::{Millis, Operation};

/// The pause after each failure, until the retries are used up or there have been `most`.
fn pauses(retry: Value, runs_hooks: bool, most: usize) -> Vec<Millis> {
    let (retry, mut operation) = (serde_json::from_value(retry).unwrap(), Operation::default());
    let fail = || {
        operation.fail("denied".into(), &retry, runs_hooks, 1000);
        let at = operation.failure.as_ref().unwrap().retry_at?;
        operation.retry();
        Some(at - 1000)
    };
    std::iter::from_fn(fail).take(most).collect()
}

#[test]
fn pauses_double_from_five_seconds_to_three_minutes_and_never_end() {
    let pauses = pauses(json!({}), false, 100);
    assert_eq!(pauses[..6], [5_000, 10_000, 20_000, 40_000, 80_000, 160_000]);
    assert_eq!(pauses[6..], [180_000; 94]);
}

#[test]
fn a_sync_with_hooks_is_retried_five_times_unless_the_application_says() {
    assert_eq!(pauses(json!({}), true, 100).len(), 5);
    assert_eq!(pauses(json!({"limit": 0}), true, 100).len(), 0);
    assert_eq!(pauses(json!({"limit": -1}), true, 100).len(), 100);
}

#[test]
fn the_back_off_can_be_set_but_not_to_a_busy_loop() {
    let retry = json!({"limit": 4, "backoff": {"duration": "1s", "factor": 3, "maxDuration": "10s"}});
    assert_eq!(pauses(retry, false, 100), [1_000, 3_000, 9_000, 10_000]);
    assert_eq!(pauses(json!({"backoff": {"duration": "0s"}}), false, 2), [100, 100]);
}
