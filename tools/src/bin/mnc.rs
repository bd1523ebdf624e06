fn main() -> std::process::ExitCode {
    mnc_host::exit_status(mnc::main()).into()
}
