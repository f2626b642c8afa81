//! A process for the tests to find. It does what its arguments say, prints `ready`, and waits.

use std::fs::File;
use std::io::{Read, Result, Seek, Write};
use std::thread;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args_os().skip(1).flat_map(|it| it.into_string()).collect();
    let mut memory = Vec::new();
    let mut files = Vec::new();
    for (verb, value) in arguments.iter().filter_map(|argument| argument.split_once(':')) {
        let number = value.parse().unwrap_or(0);
        match verb {
            "threads" => (1..number).for_each(|_| {
                drop(thread::spawn(|| {
                    loop {
                        thread::park()
                    }
                }))
            }),
            "spinner" => drop(thread::spawn(|| {
                loop {
                    std::hint::spin_loop();
                }
            })),
            "mebibytes" => memory = vec![1_u8; number << 20],
            "open" => files.push(File::open(value)?),
            "descriptors" => files.extend((0..number).flat_map(|_| File::open("/dev/null"))),
            "copies" => {
                let last = files.pop();
                files.extend((0..number).flat_map(|_| last.as_ref()?.try_clone().ok()));
            }
            "write" => {
                let file = File::create(value)?;
                thread::spawn(|| write_forever(file));
            }
            _ => {}
        }
    }
    println!("ready");
    std::io::stdin().read_to_end(&mut Vec::new())?;
    std::hint::black_box(memory);
    Ok(())
}

fn write_forever(mut file: File) -> Result<()> {
    loop {
        file.rewind()?;
        file.write_all(&[1; 1 << 16])?;
        file.sync_data()?;
    }
}
