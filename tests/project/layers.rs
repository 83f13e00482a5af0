use crate::{files, root};
use std::fs;

/// The modules in the order of the table in `docs/architecture.md`.
fn layers() -> Vec<String> {
    let page = fs::read_to_string(root().join("docs/architecture.md")).unwrap();
    page.lines()
        .filter_map(|line| {
            Some(line.strip_prefix("| `src/")?.split(['`', '/', '.']).next()?.to_owned())
        })
        .collect()
}

#[test]
fn a_module_imports_only_from_those_above_it() {
    let layers = layers();
    let rank = |module: &str| layers.iter().position(|layer| layer == module);
    for file in files(&root().join("src"), "rs") {
        let module = file.strip_prefix(root().join("src")).unwrap().with_extension("");
        let module = module.iter().next().unwrap().to_str().unwrap();
        if matches!(module, "lib" | "main") {
            continue;
        }
        let own =
            rank(module).unwrap_or_else(|| panic!("`{module}` is not in docs/architecture.md"));
        let source = fs::read_to_string(&file).unwrap();
        for line in source.lines().filter(|line| !line.trim_start().starts_with("//")) {
            for path in line.split("crate::").skip(1) {
                let words = path.split(|c: char| !c.is_alphanumeric());
                let mut imported =
                    words.take(if path.starts_with('{') { usize::MAX } else { 1 }).filter_map(rank);
                assert!(imported.all(|other| other <= own), "{}: {line}", file.display());
            }
        }
    }
}
