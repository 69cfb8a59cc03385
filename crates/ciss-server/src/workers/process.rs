//! One worker process, as the server sees it.

use std::io::{self, BufReader, Read};
use std::process::{Child, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::time::Duration;

use super::messages::{self, Report};
use crate::WorkerCommand;
use crate::work::Order;

/// A running worker. Dropping it kills it.
pub(super) struct Process {
    child: Child,
    orders: ChildStdin,
    reports: Receiver<(Report, Vec<u8>)>,
}

impl Process {
    pub fn start(worker: &WorkerCommand) -> io::Result<Self> {
        let mut command = Command::new(&worker.program);
        // What a worker writes as it dies is no line of the server's log.
        command.args(&worker.arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        // Ctrl-C is for the server, which gives its queries time to finish.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut child = command.spawn()?;
        let (orders, output) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        let (sender, reports) = mpsc::sync_channel(1);
        let process = Self { child, orders, reports };
        std::thread::Builder::new().name("ciss-worker".into()).spawn(move || pass_on(output, &sender))?;
        Ok(process)
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// A worker that cannot be told has ended, which [`Self::report`] then says.
    pub fn order(&mut self, order: &Order) {
        let _ = messages::send(&mut self.orders, order, &[]);
    }

    pub fn report(&self, patience: Duration) -> Result<(Report, Vec<u8>), RecvTimeoutError> {
        self.reports.recv_timeout(patience)
    }

    pub fn is_alive(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    /// How it ended, once its reports have.
    pub fn ending(&mut self) -> io::Result<ExitStatus> {
        self.child.wait()
    }

    /// The memory that it holds apart from mapped files, where the system tells that.
    pub fn own_bytes(&self) -> Option<usize> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.id())).ok()?;
        let kibibytes = |name: &str| {
            let line = status.lines().find_map(|line| line.strip_prefix(name))?;
            line.trim().trim_end_matches(" kB").parse::<usize>().ok()
        };
        Some((kibibytes("RssAnon:")? + kibibytes("VmSwap:").unwrap_or(0)) << 10)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn pass_on(output: ChildStdout, reports: &SyncSender<(Report, Vec<u8>)>) -> io::Result<()> {
    let mut output = BufReader::new(output);
    loop {
        let report: Report = messages::receive(&mut output)?;
        let mut after = vec![0; report.bytes_after()];
        output.read_exact(&mut after)?;
        reports.send((report, after)).map_err(|_| io::ErrorKind::BrokenPipe)?;
    }
}
