//! The project's own commands: tests, corpora and benchmarks.
