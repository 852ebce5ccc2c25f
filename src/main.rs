fn main() -> std::process::ExitCode {
    scanpath::main()
}
