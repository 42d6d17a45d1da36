//! The incident: on a busy cluster, a sync waited minutes on a wave that held only a ConfigMap.

use super::*;

#[test]
fn the_next_wave_starts_in_the_same_pass_a_hundred_times_over() {
    let scene = scene();
    let waves = |round: u32| {
        in_wave(-1, &config_map("first", &round.to_string())) + "---\n" + &config_map("second", &round.to_string())
    };
    scene.deploy(&[&waves(0)], json!({"interval": "1h"}));
    let (scene, (round_begins, rounds)) = (&scene, std::sync::mpsc::channel());
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let mut statuses = scene.plane().watch("Application", HOME, "web").map(|mut it| it["status"].take());
            for round in 1..=100 {
                let commit = scene.push(&[&waves(round)]);
                let request = json!({"id": round.to_string(), "action": "refresh"}).to_string();
                let annotations = json!({"metadata": {"annotations": {"holdfast.dev/request": request}}});
                round_begins.send(round).unwrap();
                scene.plane().patch("test", "Application", HOME, "web", &annotations);
                // A pass that waits for anything says so in the status.
                let first_word = statuses.find(|status| status["sync"]["revision"] == commit).unwrap();
                assert_eq!(first_word["sync"]["status"], "Synced", "round {round}: {first_word}");
                assert_eq!(scene.value("second"), round.to_string());
            }
        });
        // These have our label, so they come through the very watch that the waves' objects do.
        for count in rounds.iter().flat_map(|round| round * 10..round * 10 + 10) {
            let labels = json!({"holdfast.dev/application": "noise"});
            let metadata =
                json!({"name": format!("noise-{}", count % 10), "namespace": scene.namespace, "labels": labels});
            scene.plane().put(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"count": count.to_string()}}));
        }
    });
}
