//! A server under test, driven over its stdio.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use crate::{own_exe, timed, xtop};

pub struct Server {
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    next_id: usize,
    /// How many answers were cut short by the server's deadline.
    pub partial_answers: usize,
}

impl Server {
    pub fn xtop() -> Self {
        Self::start(xtop().arg("mcp"))
    }

    pub fn other_xtop(binary: &str) -> Self {
        Self::start(Command::new(binary).arg("mcp"))
    }

    pub fn baseline() -> Self {
        Self::start(&mut Command::new(own_exe().with_file_name("baseline")))
    }

    /// Answers each line with a constant: what the pipes alone cost.
    pub fn bare_loop() -> Self {
        Self::start(Command::new(own_exe()).args(["play", "bare-loop"]))
    }

    /// Returns once the server has listed its tools.
    fn start(command: &mut Command) -> Self {
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("a server");
        let (input, output) =
            (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()));
        let mut server = Self { child, input, output, next_id: 0, partial_answers: 0 };
        let client = json!({"name": "bench", "version": "0"});
        server.ask(
            "initialize",
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}),
        );
        server
            .input
            .write_all(b"{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}\n")
            .unwrap();
        server.ask("tools/list", json!({}));
        server
    }

    fn request(&mut self, method: &str, params: &Value) -> String {
        self.next_id += 1;
        json!({"jsonrpc": "2.0", "id": self.next_id, "method": method, "params": params})
            .to_string()
            + "\n"
    }

    fn ask(&mut self, method: &str, params: Value) -> Duration {
        let (request, mut reply) = (self.request(method, &params), String::new());
        let time = timed(|| {
            self.input.write_all(request.as_bytes()).unwrap();
            self.output.read_line(&mut reply).unwrap();
        });
        assert!(reply.contains(r#""result""#) && !reply.contains(r#""isError":true"#), "{reply}");
        self.partial_answers += usize::from(reply.contains("in time"));
        time
    }

    pub fn call(&mut self, tool: &str, arguments: &Value) -> Duration {
        self.ask("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    /// The time for each of `count` calls that are sent without waiting for replies.
    pub fn pipelined(&mut self, tool: &str, count: u32) -> Duration {
        let params = json!({"name": tool, "arguments": {}});
        let requests: String = (0..count).map(|_| self.request("tools/call", &params)).collect();
        let (input, output) = (&mut self.input, &mut self.output);
        let all = timed(|| {
            std::thread::scope(|scope| {
                scope.spawn(|| input.write_all(requests.as_bytes()).unwrap());
                (0..count).for_each(|_| assert!(output.skip_until(b'\n').unwrap() > 0));
            });
        });
        all / count
    }

    /// A line of `/proc/<pid>/status`, in MiB.
    pub fn memory(&self, key: &str) -> f64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let line = status.lines().find(|line| line.starts_with(key)).unwrap();
        line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() / 1024.0
    }

    /// The process's clock, which keeps the time of the threads that have ended too.
    pub fn cpu_time(&self) -> Duration {
        let pid = nix::unistd::Pid::from_raw(self.child.id().cast_signed());
        nix::time::clock_getcpuclockid(pid).and_then(|clock| clock.now()).unwrap().into()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
