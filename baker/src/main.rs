fn main() -> std::process::ExitCode {
    bake_cli::main()
}
