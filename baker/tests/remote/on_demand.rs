//! A watcher that bakes on demand takes requested variants from the team's cache and the farm.

use std::time::Duration;

use bake_cache::Target;
use bake_servers::Rules;

use crate::project::{Project, holds};
use crate::team::*;
use crate::watcher::Watcher;

/// Requests a variant, and gives how many outputs that compiled.
fn request(project: &Project, flags: &[String]) -> u64 {
    let arguments = ["watch", "--on-demand", "--remote-timeout=86400"];
    let watcher = Watcher::of(&mut command(project, flags, &arguments));
    watcher.round();
    let patience = Duration::from_secs(120);
    let shader = project.library().wait("a.frag", "main", &[("N", "7")], Target::Spirv, patience);
    assert!(holds(&shader.unwrap(), 7.25));
    watcher.round()[0]
}

#[test]
fn a_request_that_the_team_has_is_not_compiled() {
    let shared = Shared::Folder(tempfile::tempdir().unwrap());
    assert_eq!(request(&checkout(), &shared.flags()), 1);
    shared.write(&checkout());
    assert_eq!(request(&checkout(), &shared.flags()), 0);
}

#[test]
fn a_request_does_not_wait_for_a_cache_that_never_answers() {
    let Some(server) = server() else { return };
    let relay = relay(&server, Rules { delay: Duration::from_secs(86_400), ..Rules::default() });
    assert_eq!(request(&checkout(), &cache_flags(&server, &relay.address())), 1);
    assert!(!relay.take_counts().is_empty());
}

#[test]
fn a_request_goes_to_the_farm() {
    let Some(server) = server() else { return };
    let relay = relay(&server, Rules::default());
    request(&checkout(), &farm_flags(&server, &relay.address()));
    assert_eq!(relay.take_counts()["Execute"], 2);
}
