//! Runs one action on a farm.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use bazel_remote_apis::google::longrunning::operations_client::OperationsClient;
use bazel_remote_apis::google::longrunning::{CancelOperationRequest, operation};
use prost::Message;
use tokio::time::{sleep, timeout};
use tonic::{Code, Status};

use super::api::execution_client::ExecutionClient;
use super::calls::{self, PAUSES, checked, may_pass};
use super::{Server, api, digest_of, encoded, output_of};
use crate::files::locked;
use crate::remote::blob::Digest;
use crate::remote::site::{Action, Fault, Result};

/// A farm is given up when it has ended no action in this many times the time limit of a request.
const PATIENCE: u32 = 15;

/// The most time that is spent on telling the farm that an action is no longer wanted.
const FAREWELL: Duration = Duration::from_millis(200);

/// No more of what a worker printed is downloaded.
const MOST_PRINTED: u64 = 1 << 20;

impl Server {
    pub fn run_action(&self, action: &Action) -> Result<Digest> {
        // The name of the operation, while it runs.
        let running = RefCell::new(None);
        let result = self.wait_for(async {
            let digest = self.upload_action(action).await?;
            let reply = tokio::select! {
                reply = self.follow(digest, &running) => reply?,
                fault = self.stall() => return Err(fault),
            };
            *locked(&self.progress) = Instant::now();
            self.output(reply, action.output).await
        });
        if let Some(name) = running.take() {
            let mut client = OperationsClient::new(self.connection.clone());
            let cancel = async {
                timeout(FAREWELL, client.cancel_operation(CancelOperationRequest { name })).await
            };
            let _ = calls::runtime()?.block_on(cancel);
        }
        result
    }

    async fn upload_action(&self, action: &Action<'_>) -> Result<Digest> {
        let (input_name, input) = &action.input;
        let file = |name: &str, digest: Digest, is_executable| api::FileNode {
            name: name.into(),
            digest: Some(digest.into()),
            is_executable,
            ..Default::default()
        };
        let mut files = vec![file(input_name, input.digest, false)];
        files.extend(action.tools.iter().map(|(name, digest)| file(name, *digest, true)));
        files.sort_by(|a, b| a.name.cmp(&b.name));
        let root = encoded(&api::Directory { files, ..Default::default() });
        // Servers before version 2.2 read the platform from the command.
        #[allow(deprecated)]
        let command = encoded(&api::Command {
            arguments: action.arguments.clone(),
            output_paths: vec![action.output.into()],
            platform: Some(self.platform.clone()),
            ..Default::default()
        });
        let action = encoded(&api::Action {
            command_digest: Some(command.digest.into()),
            input_root_digest: Some(root.digest.into()),
            // Some servers keep failed actions, and one in which a compiler crashed succeeds.
            do_not_cache: true,
            platform: Some(self.platform.clone()),
            ..Default::default()
        });
        let digest = action.digest;
        self.write_blobs(&[input.clone(), root, command, action]).await?;
        Ok(digest)
    }

    /// Starts the action, and takes up its stream again if that is cut.
    async fn follow(
        &self,
        action: Digest,
        running: &RefCell<Option<String>>,
    ) -> Result<api::ExecuteResponse> {
        let mut pauses = PAUSES.iter();
        loop {
            match (self.listen(action, running).await, pauses.next()) {
                (Ok(reply), _) => return Ok(reply),
                (Err(status), Some(_))
                    if status.code() == Code::NotFound && running.take().is_some() => {}
                (Err(status), Some(&pause)) if may_pass(&status) => sleep(pause).await,
                (Err(status), _) => return Err(Fault::Passing(self.worded(&status))),
            }
        }
    }

    async fn listen(
        &self,
        action: Digest,
        running: &RefCell<Option<String>>,
    ) -> tonic::Result<api::ExecuteResponse> {
        let (mut client, name) =
            (ExecutionClient::new(self.connection.clone()), running.borrow().clone());
        let request = api::ExecuteRequest {
            instance_name: self.instance.clone(),
            skip_cache_lookup: true,
            action_digest: Some(action.into()),
            ..Default::default()
        };
        let mut updates = match name {
            Some(name) => client.wait_execution(api::WaitExecutionRequest { name }).await?,
            None => client.execute(request).await?,
        };
        while let Some(update) = updates.get_mut().message().await? {
            running.replace((!update.done).then_some(update.name));
            match update.result.filter(|_| update.done) {
                Some(operation::Result::Response(reply)) => {
                    return api::ExecuteResponse::decode(&*reply.value)
                        .map_err(|error| Status::data_loss(error.to_string()));
                }
                Some(operation::Result::Error(status)) => checked(Some(status))?,
                None => {}
            }
        }
        Err(Status::unavailable("it broke off before an action had ended"))
    }

    /// Ends when the farm has stalled, as it does if no machine has the platform.
    async fn stall(&self) -> Fault {
        let (started, limit) = (Instant::now(), self.timeout * PATIENCE);
        let waited = || started.max(*locked(&self.progress)).elapsed();
        while let Some(left) = limit.checked_sub(waited()) {
            sleep(left).await;
        }
        let seconds = limit.as_secs();
        Fault::Passing(format!(
            "ended no action in {seconds} s; check that its machines have `remote.platform`"
        ))
    }

    /// The status comes first, since an action that never started has the exit code 0.
    async fn output(&self, reply: api::ExecuteResponse, path: &str) -> Result<Digest> {
        let failed =
            |text: String| Fault::Passing(format!("failed an action: {}", self.shown(&text)));
        checked(reply.status).map_err(|status| failed(status.message().into()))?;
        let result = reply.result.unwrap_or_default();
        if result.exit_code == 0 {
            return output_of(&result, path).ok_or_else(|| failed("it left no result".into()));
        }
        let stored = result.stderr_digest.as_ref().and_then(digest_of);
        let printed = match stored.filter(|digest| (1..MOST_PRINTED).contains(&digest.size)) {
            Some(digest) => {
                let bytes = self.read_blobs(&[digest]).await?.pop().flatten();
                bytes.filter(|it| Digest::of(it) == digest)
            }
            None => Some(result.stderr_raw),
        };
        let printed = String::from_utf8_lossy(&printed.unwrap_or_default()).into_owned();
        Err(failed(format!("the worker ended with status {}. {printed}", result.exit_code)))
    }
}
