//! Decides where each flow of a run goes, and runs the plan so.

use std::sync::Arc;

use mnc_bark_client::{Router, RoutingFlags, Style, Substitute, check_ops, resident_vm};
use mnc_bark_wire::Abi;
use mnc_codegen::Build;
use mnc_graph::{Device, Failure, Flow, Plan, Program, Setting};
use mnc_host::{Executor, Inputs, Results};

use super::kernels::{CompiledKernels, local_vm};
use super::{abi_parser, check_wraps, optimised};

#[derive(clap::Args)]
#[command(next_help_heading = "Workers")]
pub struct DeviceFlags {
    /// Run the flows on this worker (http://HOST:PORT, or local), whatever the script says
    #[arg(long, value_name = "ADDRESS")]
    device: Option<String>,
    /// The user to log in as
    #[arg(long, value_name = "USER", requires = "device", conflicts_with = "device_token")]
    device_user: Option<String>,
    /// The password, or env:NAME (default: $MANED_DEVICE_PASS)
    #[arg(long, value_name = "PASS", requires_all = ["device", "device_user"], allow_hyphen_values = true)]
    device_pass: Option<String>,
    /// A token, or env:NAME, instead of a login
    #[arg(long, value_name = "TOKEN", requires = "device", allow_hyphen_values = true)]
    device_token: Option<String>,
    /// Send every flow that is not routed to the local VM; implies --no-vm-fallback
    #[arg(long)]
    require_vm: bool,
    /// The widest encoding to send; a worker that lacks mnc's wide one gets ABI v1
    #[arg(long, default_value = "wide", value_parser = abi_parser())]
    abi: Abi,
    #[command(flatten)]
    pub routing: RoutingFlags,
}

impl DeviceFlags {
    /// Whether the flags alone send flows to a worker.
    pub fn redirect(&self) -> bool {
        self.device.is_some() || self.require_vm
    }

    /// Leaves every routed op in a step that has a device. `is_all_local` is `--target bark`.
    pub fn place(&self, program: &mut Program, is_all_local: bool) -> Result<(), Failure> {
        let local = || Device {
            alias: "local".into(),
            host: Some(Setting::Text("local".into())),
            ..Device::default()
        };
        let everywhere = self.named_device()?.or_else(|| is_all_local.then(local));
        let is_override = everywhere.is_some();
        if !is_override {
            program.cut_at_devices();
        }
        let Some(device) = everywhere.or_else(|| self.require_vm.then(local)) else {
            return Ok(());
        };
        let position = program.plan.devices.len();
        program.plan.devices.push(device);
        // What the frontend adds, such as an input's constructor, is the coordinator's own work.
        let steps = program.plan.steps.iter_mut().zip(&program.flows);
        for (step, _) in steps.filter(|(_, flow)| !flow.is_internal) {
            step.device = step.device.filter(|_| !is_override).or(Some(position));
        }
        Ok(())
    }

    /// `local` runs the steps that have no device.
    pub fn with_router<T>(
        &self,
        program: &Program,
        build: &Build,
        local: &dyn Executor,
        threads: usize,
        work: impl FnOnce(Router) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let flows = routed_flows(program, build)?;
        let mut routing = self.routing.clone();
        routing.no_vm_fallback |= self.require_vm;
        let kernels = CompiledKernels::new()?;
        let connect = || {
            resident_vm(routing.job_patience())
                .unwrap_or_else(|| local_vm(Arc::clone(&kernels), threads))
        };
        let style = Style::new(self.abi, build.options.optimise);
        work(Router::new(&program.plan, &flows, local, Substitute::Vm(&connect), &routing, style))
    }

    fn named_device(&self) -> Result<Option<Device>, Failure> {
        let Some(address) = &self.device else { return Ok(None) };
        let pass = self.device_pass.as_deref().unwrap_or("env:MANED_DEVICE_PASS");
        let device = Device {
            alias: "--device".into(),
            host: Some(Setting::Text(address.clone())),
            user: self.device_user.clone().map(Setting::Text),
            pass: self.device_user.as_ref().map(|_| Setting::secret(pass)),
            token: self.device_token.as_deref().map(Setting::secret),
            ..Device::default()
        };
        device
            .fault()
            .map_or(Ok(Some(device)), |reason| Err(Failure::Usage(format!("--device: {reason}"))))
    }
}

/// By step, the optimised form of each flow that has a device.
fn routed_flows(program: &Program, build: &Build) -> Result<Vec<Option<Flow>>, Failure> {
    let context = mnc_dialect::new_context();
    let routed = |flow| {
        check_wraps(build)?;
        let flow = optimised(&context, flow, build)?.flow;
        check_ops(&flow).map(|()| flow)
    };
    let steps = program.plan.steps.iter().zip(&program.flows);
    steps.map(|(step, flow)| step.device.map(|_| routed(flow)).transpose()).collect()
}

pub struct Run<'a> {
    pub flags: &'a DeviceFlags,
    pub program: &'a Program,
    pub build: &'a Build<'a>,
    pub inputs: &'a Inputs,
    pub threads: usize,
    pub is_json: bool,
}

impl Run<'_> {
    /// `local` runs the steps that have no device. If any has one, `subject` is told what ran.
    pub fn execute(&self, local: &dyn Executor, subject: &mut String) -> Result<Results, Failure> {
        let Run { flags, program, build, inputs, threads, is_json } = *self;
        if !mnc_native::routing::is_needed(&program.plan) {
            return mnc_host::execute(&program.plan, local, inputs, threads);
        }
        flags.with_router(program, build, local, threads, |router| {
            let outcome = router.execute(inputs, threads, is_json);
            *subject = router.places().join(" with ");
            outcome
        })
    }
}

/// For a target that runs every flow itself.
pub fn ignore_devices(program: &mut Program, target: &str) {
    let is_routed = |flow: &Flow| flow.nodes.iter().any(|node| node.origin.device.is_some());
    if mnc_native::routing::is_needed(&program.plan) || program.flows.iter().any(is_routed) {
        crate::print_aside(&format!(
            "notice: {target} runs every flow itself, and uses no device\n"
        ));
    }
    program.plan.steps.iter_mut().for_each(|step| step.device = None);
    program.plan.devices.iter_mut().for_each(|device| device.shows_status = false);
}

/// An executable's plan, with the flows that it sends and without any secret.
pub fn embedded_plan(program: &Program, build: &Build) -> Result<Plan, Failure> {
    let mut plan = program.plan.clone();
    if mnc_native::routing::is_needed(&plan) {
        for (step, flow) in plan.steps.iter_mut().zip(routed_flows(program, build)?) {
            step.remote = flow
                .map(|flow| mnc_native::routing::pack(flow, build.options.optimise))
                .unwrap_or_default();
        }
    }
    for device in &mut plan.devices {
        for variable in device.withhold_secrets() {
            crate::print_aside(&format!(
                "warning: a secret of device '{}' stays out of the executable, which reads it \
                 from ${variable}\n",
                device.alias
            ));
        }
    }
    Ok(plan)
}
