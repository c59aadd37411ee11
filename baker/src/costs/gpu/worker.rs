//! bake's end of one [driver's process](super::serve).

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;

use super::serve::{MARKER, Statistics};
use crate::spawn::one_at_a_time;

/// Far more than any answer has. A longer line is taken in parts.
const LONGEST_LINE: u64 = 1 << 16;
/// How much of a driver's last words is kept.
const KEPT_LETTERS: usize = 200;

/// Pipes have no time-outs, so threads work them.
pub struct Worker {
    child: Child,
    requests: Sender<String>,
    lines: Receiver<String>,
    limit: Duration,
    /// It then takes no more requests.
    pub has_ended: bool,
}

impl Worker {
    /// Gives the name of its device too.
    pub fn start(command: Command, limit: Duration) -> Result<(Self, String), String> {
        let program = command.get_program().display().to_string();
        let started = Self::spawn(command, limit);
        let mut worker = started.map_err(|error| format!("cannot run {program}: {error}"))?;
        let device = worker.answer()?;
        Ok((worker, device))
    }

    fn spawn(mut command: Command, limit: Duration) -> io::Result<Self> {
        let (output, mut child) = one_at_a_time(move || -> io::Result<_> {
            let (output, end) = io::pipe()?;
            Ok((
                output,
                command.stdin(Stdio::piped()).stdout(end.try_clone()?).stderr(end).spawn()?,
            ))
        })?;
        let mut input = child.stdin.take().expect("its input is piped");
        let ((requests, taken), (said, lines)) = (mpsc::channel::<String>(), mpsc::sync_channel(1));
        thread::spawn(move || taken.iter().try_for_each(|line| input.write_all(line.as_bytes())));
        thread::spawn(move || {
            let (mut output, mut line) = (BufReader::new(output), Vec::new());
            while let Ok(1..) = output.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line)
                && said.send(String::from_utf8_lossy(&line).into()).is_ok()
            {
                line.clear();
            }
        });
        Ok(Self { child, requests, lines, limit, has_ended: false })
    }

    pub fn compile(&mut self, module: &[u8]) -> Result<Statistics, String> {
        // If the process has gone, its answer says how.
        let _ = self.requests.send(hex::encode(module) + "\n");
        self.answer()
    }

    fn answer<T: DeserializeOwned>(&mut self) -> Result<T, String> {
        let (started, mut printed) = (Instant::now(), String::new());
        let fault = loop {
            let left = self.limit.checked_sub(started.elapsed()).ok_or(RecvTimeoutError::Timeout);
            let line = match left.and_then(|left| self.lines.recv_timeout(left)) {
                Ok(line) => line,
                Err(fault) => break fault,
            };
            let json = line.split_once(MARKER).map(|(_, json)| json);
            if let Some(answer) = json.and_then(|json| serde_json::from_str(json).ok()) {
                return answer;
            }
            if line.contains(char::is_alphabetic) {
                let letters = line.trim().chars().filter(|letter| !letter.is_control());
                printed =
                    format!("; it printed: {}", String::from_iter(letters.take(KEPT_LETTERS)));
            }
        };
        let status = self.end();
        Err(match fault {
            RecvTimeoutError::Timeout => {
                format!("the driver was stopped after {} s", self.limit.as_secs())
            }
            RecvTimeoutError::Disconnected => format!("the driver crashed ({status}){printed}"),
        })
    }

    /// If the process was exiting already, this gives its own status.
    fn end(&mut self) -> String {
        self.has_ended = true;
        let _ = self.child.kill();
        self.child.wait().map_or_else(|error| error.to_string(), |status| status.to_string())
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.end();
    }
}
