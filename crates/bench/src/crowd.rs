//! The other processes on the machine. They end with the pid namespace.
#![expect(clippy::zombie_processes)]

use std::collections::VecDeque;
use std::fs::File;
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::{own_exe, quiet};

const WAKERS: usize = 8;
/// How many short-lived processes are alive at a time.
const CHURN_ALIVE: usize = 10;

pub const SOCKETS_PER_HOARDER: usize = 500;

/// Starts about `count` processes, and returns the pid of one that sleeps.
pub fn gather(count: usize) -> u32 {
    let roles = ["spinner", "churner"].into_iter().chain(["waker"; WAKERS]);
    roles.for_each(cast);
    let sleepers = (0..count - 2 - WAKERS - CHURN_ALIVE).map(|index| {
        quiet(Command::new("sleep").args(["100000", &index.to_string()]))
            .spawn()
            .expect("a process")
            .id()
    });
    let last = sleepers.max().unwrap();
    sleep(Duration::from_secs(2));
    last
}

pub fn cast(role: &str) {
    quiet(Command::new(own_exe()).args(["play", role])).spawn().expect("a process");
}

pub fn play(role: &str) -> ! {
    match role {
        "spinner" => loop {
            std::hint::spin_loop();
        },
        "waker" => loop {
            let start = Instant::now();
            while start.elapsed() < Duration::from_micros(200) {}
            sleep(Duration::from_millis(50));
        },
        "churner" => churn(Duration::from_millis(20), CHURN_ALIVE),
        "heavy-churner" => churn(Duration::from_millis(5), 400),
        "hoarder" => {
            // Half of its sockets listen, and the others are the two ends of connections.
            let hold = |_| {
                let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
                let client = TcpStream::connect(listeners[0].local_addr().unwrap()).unwrap();
                (
                    listeners[0].accept().unwrap(),
                    client,
                    listeners,
                    File::open("/etc/passwd").unwrap(),
                )
            };
            let _held: Vec<_> = (0..SOCKETS_PER_HOARDER / 4).map(hold).collect();
            loop {
                std::thread::park();
            }
        }
        "bare-loop" => {
            let requests = std::io::stdin()
                .lines()
                .map_while(Result::ok)
                .filter(|line| line.contains(r#""id""#));
            requests.for_each(|_| println!(r#"{{"jsonrpc":"2.0","id":1,"result":{{}}}}"#));
            std::process::exit(0)
        }
        _ => panic!("no role {role}"),
    }
}

fn churn(pause: Duration, alive: usize) -> ! {
    let mut children = VecDeque::new();
    loop {
        children.push_back(Command::new("sleep").arg("1000").spawn().expect("a process"));
        if children.len() > alive {
            let mut oldest = children.pop_front().unwrap();
            oldest.kill().and_then(|()| oldest.wait()).unwrap();
        }
        sleep(pause);
    }
}
