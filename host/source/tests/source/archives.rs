use std::time::Instant;

use holdfast_source::{SharedTree, TransferError};
use tar::{EntryType, Header};

use crate::support::charts::{Shop, gzip, pin};
use crate::support::http::trusting;
use crate::support::{Client, assert_fails};

/// The name is written as it is, which the `tar` crate would not do for a bad one.
fn header(path: &str, kind: EntryType, size: u64) -> Vec<u8> {
    let mut header = Header::new_gnu();
    header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
    header.set_entry_type(kind);
    header.set_size(size);
    header.set_cksum();
    header.as_bytes().to_vec()
}

fn file(path: &str) -> Vec<u8> {
    header(path, EntryType::Regular, 0)
}

fn open(archive: &[u8]) -> Result<SharedTree, TransferError> {
    let (client, shop) = (Client::new(), Shop::public());
    shop.list_by_hand("app.tgz");
    shop.write("app.tgz", archive);
    pin(&client.holding(trusting()), &shop.url, "1.0.0")?.tree(Instant::now())
}

#[track_caller]
fn assert_refused(archive: &[u8], expected: &str) {
    assert_fails(open(archive).map(drop), expected);
}

#[test]
fn the_top_folder_is_the_root_however_it_is_spelled() {
    let entries = [header("any/", EntryType::Directory, 0), file("./any/Chart.yaml"), file("any\\templates\\a.yaml")];
    assert!(open(&gzip(&entries.concat())).unwrap().read("templates/a.yaml").unwrap().is_some());
}

#[test]
fn nothing_may_leave_the_root_or_stand_for_another_file() {
    for (entry, expected) in [
        (file("app/../../escaped"), "outside the chart's folder"),
        (file("/app/absolute"), "outside the chart's folder"),
        (file("beside"), "outside the chart's folder"),
        (file("app/Chart.yaml/below"), "a file and a folder with one name"),
        (header("app/link", EntryType::Symlink, 0), "a link or a special file"),
        (header("app/link", EntryType::Link, 0), "a link or a special file"),
        (header("app/short", EntryType::Regular, 9), "cut short"),
    ] {
        assert_refused(&gzip(&[file("app/Chart.yaml"), entry].concat()), expected);
    }
    assert_refused(&gzip(&file("app/values.yaml")), "no Chart.yaml");
    assert_refused(b"<html>Sign in</html>", "the archive is refused");
}

#[test]
fn size_is_limited_packed_unpacked_and_in_entries() {
    assert_refused(&vec![0; (32 << 20) + 1], "sent over 32 MiB");
    assert_refused(&gzip(&header("app/huge", EntryType::Regular, 1 << 40)), "is over 64 MiB");
    let large = [gzip(&header("app/large", EntryType::Regular, 60 << 20)), gzip(&[0; 1 << 20]).repeat(60)].concat();
    assert_refused(&large.repeat(2), "unpacks to over 100 MiB");
    assert_refused(&gzip(&file("app/same").repeat(100)).repeat(201), "over 20000 files");
}
