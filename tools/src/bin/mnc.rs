fn main() -> std::process::ExitCode {
    mnc_native::run_process(mnc::main).into()
}
