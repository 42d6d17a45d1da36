use super::*;

fn is_mass(deleted: usize, total: usize, limits: impl Fn(&mut crate::guard::Limits)) -> bool {
    let ids = services("s", total);
    let mut app = App::of(&ids);
    limits(&mut app.facts.limits);
    let review = app.commit(&ids[deleted..]);
    let is_held = app.rules() == ["MassDeletion"] && app.hold().blocks_writes;
    assert_eq!(review.cleared.len(), if is_held { 0 } else { deleted });
    is_held
}

#[test]
fn mass_deletion_is_at_least_three_and_over_half_or_all_of_two_or_more_than_twenty() {
    for (deleted, total) in [(3, 3), (3, 5), (4, 7), (2, 2), (20, 39), (21, 100)] {
        assert!(is_mass(deleted, total, |_| ()), "{deleted} of {total}");
    }
    for (deleted, total) in [(1, 1), (1, 2), (2, 3), (3, 6), (20, 40), (20, 100)] {
        assert!(!is_mass(deleted, total, |_| ()), "{deleted} of {total}");
    }
}

#[test]
fn the_thresholds_can_be_set() {
    assert!(is_mass(1, 100, |limits| limits.max_deletions = 0));
    assert!(is_mass(3, 20, |limits| limits.max_percent = 10));
    assert!(!is_mass(20, 20, |limits| limits.max_percent = 100));
}

#[test]
fn identities_are_compared_and_not_counts() {
    let mut app = App::of(&services("ours", 4));
    app.commit(&services("theirs", 4));
    assert_eq!(app.rules(), ["MassDeletion"]);
}

#[test]
fn what_is_handed_over_counts_toward_no_hold() {
    let ids = services("s", 6);
    let mut app = App::of(&ids);
    app.facts.siblings = Siblings::from_iter([sibling(&services("own", 1), target(&ids[..4]))]);
    assert_eq!(cleared(&app.commit(&ids[5..])), ["s4"]);
}

#[test]
fn rotated_config_neither_adds_to_the_deletions_nor_shrinks_the_application() {
    let configs = |hash: &str| ["a", "b", "c"].map(|name| id("ConfigMap", &format!("{name}-{hash}"))).to_vec();
    for (others, rules) in [(3, vec![]), (4, vec!["MassDeletion"])] {
        let mut app = App::of(&[configs("aaaaaa"), services("s", others)].concat());
        app.commit(&configs("bbbbbb"));
        assert_eq!(app.rules(), rules, "{others} of {}", others + 3);
    }
}

#[test]
fn a_cascade_skips_only_the_mass_deletion_rule() {
    assert_eq!(App::of(&services("s", 30)).cascade().cleared.len(), 30);
    let mut app = App::of(&[services("s", 30), vec![id("PersistentVolumeClaim", "data")]].concat());
    assert!(app.cascade().cleared.is_empty());
    assert_eq!(app.rules(), ["Irreplaceable"]);
}

#[test]
fn a_commit_is_fleet_wide_at_more_than_ten_applications() {
    for (others, rules) in [(9, vec![]), (10, vec!["FleetWide"])] {
        let ids = services("s", 2);
        let mut app = App::of(&ids);
        let losers = (0..others).map(|at| services(&format!("app{at}-"), 2));
        let losers = losers.map(|ids| sibling(&ids, target(&ids[1..])));
        let [old, new] = ["cfg-aaaaaa", "cfg-bbbbbb"].map(|name| [id("ConfigMap", name)]);
        app.facts.siblings = losers.chain([sibling(&old, target(&new))]).collect();
        app.commit(&ids[1..]);
        assert_eq!(app.rules(), rules);
    }
}

#[test]
fn on_a_shared_roll_none_counts_itself_or_what_another_takes() {
    // Twelve lose an object each. A prospect takes the first one's, and the last takes the second's.
    let ids: Vec<_> = (0..12).map(|at| services(&format!("app{at}-"), 2)).collect();
    let rendered = |at: usize| [&ids[at][1..], if at == 11 { &ids[1][..1] } else { &[] }].concat();
    let roll: Arc<Roll> = Arc::new((0..12).map(|at| sibling(&ids[at], target(&rendered(at)))).collect());
    for (has_prospect, rules) in [(false, vec!["FleetWide"]), (true, vec![])] {
        for (at, own) in ids.iter().enumerate() {
            let mut app = App::of(own);
            let prospects = has_prospect
                .then(|| Sibling { target: Some(Arc::new(target(&ids[0][..1]))), ..Sibling::default() })
                .into_iter()
                .collect();
            app.facts.siblings = Siblings::new(roll.clone(), Some(at), prospects);
            let review = app.commit(&rendered(at));
            let is_taken = at == 1 || (at == 0 && has_prospect);
            assert_eq!(app.rules(), if is_taken { vec![] } else { rules.clone() }, "{at}");
            assert_eq!(cleared(&review).len(), usize::from(has_prospect && !is_taken), "{at}");
        }
    }
}
