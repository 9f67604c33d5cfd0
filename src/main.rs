//! The `dagdeck` binary.

fn main() -> std::process::ExitCode {
    dagdeck::cli::main()
}
