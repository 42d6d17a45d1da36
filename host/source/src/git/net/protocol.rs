//! The two conversations with `git upload-pack`, in protocol 2 or, with an older server, protocol 0.

use std::cell::RefCell;
use std::io::BufRead;
use std::ops::ControlFlow;
use std::rc::Rc;

use gix::ObjectId;
use gix::progress::Discard;
use gix::protocol::fetch::{Arguments, Response};
use gix::protocol::ls_refs::RefPrefixes;
use gix::protocol::transport::Service;
use gix::protocol::{Command, Handshake, LsRefsCommand};

use super::Connection;
use crate::error::Cause;
use crate::git::refs::{Refs, Target};

/// Some hosts speak the smart protocol only to an agent that starts with `git/`.
pub(super) const AGENT: &str = concat!("git/holdfast-", env!("CARGO_PKG_VERSION"));

fn handshake(connection: &mut Connection) -> Result<Handshake, Cause> {
    let no_helper = |_| Ok(None);
    Ok(gix::protocol::handshake(connection, Service::UploadPack, no_helper, Vec::new(), &mut Discard)?)
}

pub(super) fn list_refs(mut connection: Connection, prefixes: &[String]) -> Result<Refs, Cause> {
    let Handshake { refs, capabilities, .. } = handshake(&mut connection)?;
    let advertised = match refs {
        Some(refs) => refs,
        None => {
            let mut wanted = RefPrefixes::new();
            wanted.extend(prefixes.iter().map(|prefix| prefix.as_str().into()));
            let command = LsRefsCommand::new(Some(wanted), &capabilities, ("agent", Some(AGENT.into())));
            command.invoke_blocking(&mut connection, &mut Discard, false)?
        }
    };
    let refs = advertised.iter().filter_map(|reference| {
        let (name, id, peeled) = reference.unpack();
        Some((name.to_string(), Target { advertised: id?.to_owned(), peeled: peeled.or(id)?.to_owned() }))
    });
    Ok(refs.collect())
}

/// Asks for `want` without its history, and without what the commits in `have` already hold.
pub(super) fn fetch<T>(
    mut connection: Connection,
    want: ObjectId,
    have: &[ObjectId],
    receive: impl FnOnce(&mut dyn BufRead) -> Result<T, Cause>,
) -> Result<T, Cause> {
    let Handshake { server_protocol_version: version, capabilities, .. } = handshake(&mut connection)?;
    let mut features = Command::Fetch.default_features(version, &capabilities);
    // Naming a feature turns it on. One of these changes the reply's framing, the other what a depth counts from.
    features.retain(|(name, _)| !matches!(*name, "sideband-all" | "deepen-relative"));
    features.push(("agent", Some(AGENT.into())));
    Response::check_required_features(version, &features)?;

    let mut arguments = Arguments::new(version, features, false);
    arguments.want(want);
    if arguments.can_use_shallow() {
        // A `have` without its `shallow` would claim the commit's history too.
        have.iter().for_each(|commit| arguments.shallow(commit));
        arguments.deepen(1);
        have.iter().for_each(|commit| arguments.have(commit));
    }
    // There are few enough commits to name them all at once, so there is nothing to negotiate.
    let mut reply = arguments.send(&mut connection, true)?;
    if !Response::from_line_reader(version, &mut reply, true, false)?.has_pack() {
        return Err("the server sent no pack".into());
    }

    let complaint = Rc::new(RefCell::new(None));
    reply.set_progress_handler(Some(Box::new({
        let complaint = complaint.clone();
        move |is_error, text| {
            if is_error {
                complaint.replace(Some(format!("the server said: {}", String::from_utf8_lossy(text).trim())));
            }
            ControlFlow::Continue(())
        }
    })));
    receive(&mut reply).map_err(|cause| complaint.take().map_or(cause, Cause::from))
}
