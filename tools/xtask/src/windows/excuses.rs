//! Why a test that runs on Linux does not run under Wine. A test that only lacks a judge is not here.

const EXCUSES: [(&str, &[&str]); 0] = [];

/// A name that ends in `::` stands for every test below it.
pub fn find(test: &str) -> Option<&'static str> {
    let covers = |name: &&str| test == *name || name.ends_with("::") && test.starts_with(name);
    EXCUSES.iter().find(|(_, names)| names.iter().any(covers)).map(|(reason, _)| *reason)
}
