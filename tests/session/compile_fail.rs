//! What the types forbid. Each file in `tests/compile_fail` marks its errors as `// E0599`.
//!
//! Only lines and codes are compared, because the compiler's wording changes with each release.

use std::fs;
use std::path::Path;
use std::process::Command;

#[test]
fn handlers_in_the_wrong_state_do_not_compile() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let package = Path::new(env!("CARGO_TARGET_TMPDIR")).join("compile-fail");
    let manifest = format!(
        "[workspace]\n[package]\nname = 'case'\nedition = '2024'\n[dependencies]\n\
         xtop-extension-mcp.path = {root:?}\nxtop-extension-api.path = {:?}",
        root.join("crates/extension-api")
    );
    fs::create_dir_all(package.join("src")).unwrap();
    fs::write(package.join("Cargo.toml"), manifest).unwrap();
    fs::copy(root.join("Cargo.lock"), package.join("Cargo.lock")).unwrap();

    for case in fs::read_dir(root.join("tests/compile_fail")).unwrap() {
        let source = fs::read_to_string(case.unwrap().path()).unwrap();
        let marked = source.lines().zip(1..).filter_map(|(line, number)| {
            Some(format!("{number} error[E{}]", line.split_once("// E")?.1))
        });
        fs::write(package.join("src/main.rs"), &source).unwrap();
        let check = [
            "check",
            "--offline",
            "--color=never",
            "--message-format=short",
            "--target-dir=target",
        ];
        let output =
            Command::new(env!("CARGO")).args(check).current_dir(&package).output().unwrap();
        let report = String::from_utf8(output.stderr).unwrap();
        let found =
            report.lines().filter_map(|line| match line.split(':').collect::<Vec<_>>()[..] {
                [_, number, _, level, ..] if level.starts_with(" error[") => {
                    Some(format!("{number}{level}"))
                }
                _ => None,
            });
        assert!(!output.status.success());
        assert_eq!(Vec::from_iter(found), Vec::from_iter(marked), "{source}\n{report}");
    }
}
