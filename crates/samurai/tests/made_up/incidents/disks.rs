//! Filesystems that fill, and who fills them.

use super::*;

#[test]
fn a_filesystem_that_is_full_within_minutes_is_found_and_a_slow_log_or_one_download_is_not() {
    let filling = |used: fn(u64) -> u64| {
        watched(12, |machine, second| {
            let free = 5 * GIB - used(second);
            machine.filesystems = vec![disk("/data", 10 * GIB, free, free)];
        })
    };
    assert_finds(filling(|second| 20 * MIB * second), "disk_filling", "Warning", "20.0 MiB/s");
    assert_eq!(findings(filling(|second| MIB * second)), json!([]));
    let mut slow = filling(|second| MIB * second);
    slow.machine().filesystems[0].kind = Text::new("tmpfs");
    slow.machine().process(50).descriptors = known(9);
    slow.machine().bytes_written.insert(50, 20 * GIB);
    assert_finds(slow, "disk_filling", "Info", "the likeliest writer is app (pid 50)");
    assert_eq!(findings(filling(|second| 10_000 * second)), json!([]));
    assert_eq!(findings(filling(|second| GIB * u64::from(second > 5))), json!([]));
}

#[test]
fn a_full_disk_names_the_writer_of_a_large_deleted_file_and_not_of_a_small_log() {
    let full = |files, bytes| {
        let mut samurai =
            watched(0, |machine, _| machine.filesystems = vec![disk("/data", GIB, 0, 0)]);
        let file = |number| WrittenFile {
            pid: 50,
            id: FileId { device: 41, number },
            filesystem: 8,
            path: Text::new("/data/x"),
            bytes,
            deleted: true,
            covered: false,
        };
        samurai.machine().written = (0..files).map(file).collect();
        samurai
    };
    for (files, words) in [(1, "deleted but still"), (32, "in 32 files that app")] {
        let found = assert_finds(full(files, GIB / 2 / files), "disk_full", "Critical", words);
        assert_eq!(found["blame"][0]["pid"], 50);
    }
    assert_eq!(findings(full(1, MIB))[0]["blame"], json!([]));
}

#[test]
fn a_disk_that_is_only_filling_does_not_stand_in_for_its_saturation() {
    let mut samurai = watched(12, |machine, second| {
        let free = 150 * GIB - 50 * MIB * second;
        machine.filesystems = vec![disk("/data", 1000 * GIB, free, free)];
        machine.disks = vec![device(99.0, 50 * MIB)];
        machine.process(50).io = known(writing(50 * MIB));
    });
    let diagnosis = ask(&mut samurai, SYSTEM_DIAGNOSE, "");
    assert_eq!(diagnosis["findings"][0]["also"], json!(["io"]), "{diagnosis}");
    assert!(
        diagnosis["verdict"].as_str().unwrap().starts_with("Programs are waiting"),
        "{diagnosis}"
    );
}
