//! A shelf in the action cache: an action that is never run, whose one output is the listing.

use futures_util::{StreamExt, TryStreamExt, stream};
use tonic::Code;

use super::api::action_cache_client::ActionCacheClient;
use super::{AT_ONCE, Server, api, encoded, output_of};
use crate::remote::blob::{Blob, Digest};
use crate::remote::shelf::{FORMAT, Shelf};
use crate::remote::site::{Relisting, Result};

const OUTPUT: &str = "listing";

/// The action, and its command.
fn action(shelf: Shelf) -> [Blob; 2] {
    let command = encoded(&api::Command {
        arguments: vec![FORMAT.into(), "shelf".into(), shelf.name()],
        output_paths: vec![OUTPUT.into()],
        ..Default::default()
    });
    let action = api::Action {
        command_digest: Some(command.digest.into()),
        input_root_digest: Some(Digest::of(&[]).into()),
        ..Default::default()
    };
    [encoded(&action), command]
}

impl Server {
    pub async fn read_shelves(&self, shelves: &[Shelf]) -> Result<Vec<Vec<Digest>>> {
        self.capabilities().await?;
        let read = async |&shelf: &Shelf| {
            let request = api::GetActionResultRequest {
                instance_name: self.instance.clone(),
                action_digest: Some(action(shelf)[0].digest.into()),
                ..Default::default()
            };
            let client = || ActionCacheClient::new(self.connection.clone());
            let get = async || match client().get_action_result(request.clone()).await {
                Err(status) if status.code() == Code::NotFound => Ok(Vec::new()),
                reply => Ok(Vec::from_iter(output_of(reply?.get_ref(), OUTPUT))),
            };
            self.call(0, get).await
        };
        stream::iter(shelves).map(&read).buffered(AT_ONCE).try_collect().await
    }

    pub async fn write_shelves(&self, changes: &[Relisting]) -> Result<()> {
        self.write_blobs(&Vec::from_iter(changes.iter().flat_map(|change| action(change.0))))
            .await?;
        let write = async |&(shelf, listing, _): &Relisting| {
            let (path, digest) = (OUTPUT.into(), Some(listing.into()));
            let output_files = vec![api::OutputFile { path, digest, ..Default::default() }];
            let request = api::UpdateActionResultRequest {
                instance_name: self.instance.clone(),
                action_digest: Some(action(shelf)[0].digest.into()),
                action_result: Some(api::ActionResult { output_files, ..Default::default() }),
                ..Default::default()
            };
            let client = || ActionCacheClient::new(self.connection.clone());
            self.call(0, async || client().update_action_result(request.clone()).await.map(drop))
                .await
        };
        stream::iter(changes).map(&write).buffer_unordered(AT_ONCE).try_collect().await
    }
}
