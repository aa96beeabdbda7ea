//! Imports follow the one-way flow that docs/architecture.md describes.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use crate::support::repository;

/// Only these may touch files, processes, the network or the environment.
const WITH_IO: [&str; 4] = ["workspace", "engine", "run", "cli"];
const IO: [&str; 7] = ["std::fs", "fs_err::", "std::process", "std::env", "TcpStream", "tokio::", "::now()"];

/// The page's table: each folder, and those that it may import besides `diagnostic`.
fn allowed() -> Vec<(String, BTreeSet<String>)> {
    let page = fs::read_to_string(repository("docs/architecture.md")).unwrap();
    let table = page.split_once("| Folder in `src/`").unwrap().1.split("\n\n").next().unwrap();
    let row = |row: &str| {
        let cells: Vec<&str> = row.split('|').collect();
        let name = cells[1].trim().trim_matches('`').trim_end_matches('/').trim_end_matches(".rs");
        (
            name.to_owned(),
            cells[3].split(',').map(|it| it.trim().to_owned()).filter(|it| !it.is_empty()).collect(),
        )
    };
    table.lines().skip(2).map(row).collect()
}

fn rust_files(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| rust_files(&entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(path.extension().is_some_and(|it| it == "rs").then(|| path.to_owned())),
    }
}

/// The top-level module and the code of each file, without its tests and comments.
fn sources() -> BTreeMap<PathBuf, (String, String)> {
    let root = repository("src");
    let source = |file: PathBuf| {
        let text = fs::read_to_string(&file).unwrap();
        let lines = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
        let code: Vec<_> = lines.filter(|line| !line.trim_start().starts_with("//")).collect();
        let file = file.strip_prefix(&root).unwrap().to_owned();
        let module = file.iter().next().unwrap().to_string_lossy().trim_end_matches(".rs").to_owned();
        (file, (module, code.join("\n")))
    };
    let is_product =
        |file: &PathBuf| !["main.rs", "tests.rs", "testing.rs"].iter().any(|it| file.ends_with(it));
    rust_files(&root).into_iter().filter(is_product).map(source).collect()
}

/// The first name of each path that starts with `crate::`, also within `crate::{...}`.
fn imports(code: &str) -> BTreeSet<&str> {
    let mut all = BTreeSet::new();
    for rest in code.split("crate::").skip(1) {
        let (mut starts, mut depth) = (vec![0], 0);
        for (offset, character) in rest.char_indices() {
            depth += i32::from(character == '{') - i32::from(character == '}');
            if depth == 0 {
                break;
            }
            starts.extend((depth == 1 && "{,".contains(character)).then_some(offset + 1));
        }
        let name = |start: usize| rest[start..].trim_start().split(|c: char| !c.is_alphanumeric()).next();
        all.extend(starts.into_iter().filter_map(name).filter(|name| !name.is_empty()));
    }
    all
}

#[test]
fn imports_are_found_in_every_form() {
    let code = "use crate::a::{x, y};\nuse crate::{b, c::{x, y},\n d::z};\nfn f() { crate::e::g(h, i) }";
    assert_eq!(Vec::from_iter(imports(code)), ["a", "b", "c", "d", "e"]);
}

#[test]
fn the_table_points_only_upwards_so_it_has_no_cycle() {
    let table = allowed();
    for (place, (folder, imported)) in table.iter().enumerate() {
        let above: BTreeSet<String> = table[..place].iter().map(|(name, _)| name.clone()).collect();
        assert!(imported.is_subset(&above) || imported.contains("all above"), "{folder}: {imported:?}");
    }
}

#[test]
fn each_folder_imports_only_what_the_table_allows() {
    let (table, mut wrong) = (allowed(), Vec::new());
    for (file, (module, code)) in &sources() {
        let place = table.iter().position(|(name, _)| name == module);
        let place = place.unwrap_or_else(|| panic!("docs/architecture.md has no row for {module}"));
        let listed = &table[place].1;
        let is_allowed = |name: &&str| {
            let is_above = table[..place].iter().any(|(above, _)| above == name);
            [module, "diagnostic"].contains(name)
                || listed.contains(*name)
                || (is_above && listed.contains("all above"))
        };
        let refused = imports(code).into_iter().filter(|name| !is_allowed(name));
        wrong.extend(refused.map(|name| format!("{} imports {name}", file.display())));
    }
    assert_eq!(wrong, [""; 0]);
}

#[test]
fn only_the_outer_folders_do_io() {
    let mut wrong = Vec::new();
    for (file, (_, code)) in sources().iter().filter(|(_, (module, _))| !WITH_IO.contains(&module.as_str())) {
        wrong.extend(
            IO.iter().filter(|it| code.contains(**it)).map(|it| format!("{} uses {it}", file.display())),
        );
    }
    assert_eq!(wrong, [""; 0]);
}
