//! Time limits, retries and the wording of failures, for every request.

use std::error::Error;
use std::sync::LazyLock;
use std::time::Duration;

use bazel_remote_apis::google::rpc;
use tokio::runtime::{Builder, Runtime};
use tokio::time::{sleep, timeout};
use tonic::{Code, Status};

use super::Server;
use crate::remote::site::{Fault, Result};

/// The pauses before the second and the third try.
pub const PAUSES: [Duration; 2] = [Duration::from_millis(100), Duration::from_millis(400)];

/// A request may take the time limit once more for each so many bytes that it carries.
const BYTES_IN_TIME: u64 = 16 << 20;

/// How soon a wait ends once it is stopped.
const TICK: Duration = Duration::from_millis(5);

/// The runtime is never dropped, because dropping it would wait for any pending DNS lookup.
pub fn runtime() -> Result<&'static Runtime> {
    static RUNTIME: LazyLock<std::io::Result<Runtime>> =
        LazyLock::new(|| Builder::new_multi_thread().worker_threads(2).enable_all().build());
    RUNTIME.as_ref().map_err(|error| Fault::Unusable(format!("was not used: {error}")))
}

pub fn may_pass(status: &Status) -> bool {
    use Code::{Aborted, Cancelled, Internal, Unavailable, Unknown};
    matches!(status.code(), Unavailable | Aborted | Cancelled | Internal | Unknown)
}

/// A status inside a reply.
pub fn checked(status: Option<rpc::Status>) -> tonic::Result<()> {
    match status {
        Some(status) if status.code != 0 => Err(Status::new(status.code.into(), status.message)),
        _ => Ok(()),
    }
}

/// The innermost cause is the one that says something.
pub fn causes(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}

impl Server {
    pub fn wait_for<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let stopped = async {
            while !self.stop.is_set() {
                sleep(TICK).await;
            }
        };
        runtime()?.block_on(async {
            tokio::select! {
                result = work => result,
                () = stopped => Err(Fault::Stopped),
            }
        })
    }

    /// A request that carries about `size` bytes. One that is too slow is not tried again.
    pub async fn call<T>(
        &self,
        size: u64,
        request: impl AsyncFn() -> tonic::Result<T>,
    ) -> Result<T> {
        let (limit, mut pauses) = (self.timeout * (1 + size / BYTES_IN_TIME) as u32, PAUSES.iter());
        loop {
            let reply = timeout(limit, request()).await.map_err(|_| Fault::no_answer(limit))?;
            match (reply, pauses.next()) {
                (Ok(reply), _) => return Ok(reply),
                (Err(status), Some(&pause)) if may_pass(&status) => sleep(pause).await,
                (Err(status), _) => return Err(Fault::Unusable(self.worded(&status))),
            }
        }
    }

    pub fn worded(&self, status: &Status) -> String {
        let what = match status.code() {
            Code::Unauthenticated | Code::PermissionDenied if self.secrets.headers.is_empty() => {
                "wants a token, in BAKE_REMOTE_TOKEN"
            }
            Code::Unauthenticated | Code::PermissionDenied => "refused the token",
            Code::ResourceExhausted => "is out of space, or over a quota",
            Code::Unavailable => "cannot be reached",
            Code::InvalidArgument | Code::NotFound => {
                "refused a request; check `remote.instance` and `remote.platform`"
            }
            _ => "failed",
        };
        let said = status.source().map_or_else(|| status.message().into(), causes);
        format!("{what}: {}", self.shown(&said))
    }

    /// Text from a server, fit for one line of a log.
    pub fn shown(&self, said: &str) -> String {
        const LONGEST: usize = 400;
        let said = self.secrets.hidden_in(said.trim());
        said.replace(char::is_control, " ").chars().take(LONGEST).collect()
    }
}
