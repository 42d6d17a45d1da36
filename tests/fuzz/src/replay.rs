//! Runs each target on its seeds, which include every input that once broke it.

mod targets;

#[test]
fn no_seed_panics_and_each_target_has_one_that_is_accepted() {
    for target in targets::TARGETS {
        let accepted = target.seeds().iter().filter(|seed| (target.run)(seed)).count();
        assert!(accepted > 0, "{} refuses all of its seeds", target.name);
    }
}
