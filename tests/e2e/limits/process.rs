//! `holdfast render` under `ulimit`.

use holdfast_test_support::{misbehaving, stdout_of};

use super::limited;
use crate::render::{command_line::assert_fails, project::Project};

#[test]
fn a_full_cache_disk_gives_the_same_output_and_leaves_no_part_of_a_file() {
    let project = Project::with_two_objects();
    let expected = stdout_of(&mut project.command("app --no-cache"));
    assert_eq!(stdout_of(&mut limited("-f 0", &project.command("app"))), expected);
    assert!(project.cached_files().is_empty());
}

#[test]
fn little_address_space_or_few_files_give_the_same_output() {
    let project = Project::with_two_objects();
    let command = &mut project.command("app --no-cache");
    let expected = stdout_of(command);
    for limit in ["-v 2000000", "-n 16", "-s 512"] {
        assert_eq!(stdout_of(&mut limited(limit, command)), expected, "ulimit {limit}");
    }
}

#[test]
fn deep_recursion_is_refused_on_a_small_stack_too() {
    let project = Project::with_two_objects();
    project.repo.write("deep.wasm", misbehaving());
    let command = project.command("app --plugin deep.wasm --param deep.mode=stack");
    assert_fails(&mut limited("-s 512", &command), 3, &["(StackExceeded)"]);
}
