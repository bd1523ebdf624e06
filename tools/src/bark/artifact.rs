//! `mnc build --emit bark` and `--emit mnpk`.

use mnc_bark_client::{Source, Standalone, Style};
use mnc_bark_wire::{Abi, Module};
use mnc_codegen::Build;
use mnc_graph::{Failure, Flow, Program, Tensor, Wire};
use mnc_host::{Executor, Inputs, Results};
use mnc_ops::shape::Shown;

use super::kernels::{CompiledKernels, local_vm};
use super::{check_wraps, optimised};
use crate::hints::construct_natively;
use crate::verify::Verifier;
use crate::verify::artifact::{WithDefaults, compare};

pub struct Emission<'a> {
    pub program: &'a Program,
    pub build: &'a Build<'a>,
    pub inputs: &'a Inputs,
    pub abi: Abi,
    pub verifies: bool,
}

/// The bytes, and the verdict of `--verify`.
type Artifact = (Vec<u8>, Option<String>);

impl Emission<'_> {
    pub fn module(&self) -> Result<Artifact, Failure> {
        let exported =
            optimised(&mnc_dialect::new_context(), &self.program.flows[self.step()?], self.build)?;
        let flow = &exported.flow;
        let mut standalone = Standalone::new(&Source::new(flow, exported.shapes)?, self.style())?;
        let bytes = standalone.module.encode();
        for (position, value) in (flow.parameters.len()..).zip(&standalone.constants) {
            let shown = Vec::from_iter(value.data().iter().take(8).map(i32::to_string)).join(", ");
            let more = if value.data().len() > 8 { ", ..." } else { "" };
            crate::print_aside(&format!(
                "note: ABI v1 has no constants, so a job must give this one as tensor {position}: \
                 {} = [{shown}{more}]; --emit mnpk does so\n",
                Shown(value.shape())
            ));
        }
        // What is verified is what was written.
        standalone.module =
            Module::decode(&bytes).map_err(|fault| Failure::Internal(fault.to_string()))?;
        let verdict = self.verifies.then(|| {
            let vm = OnVm::new(flow, |arguments| standalone.job(flow, arguments))?;
            let executor = WithDefaults { program: self.program, library: &vm };
            let run = |case: &Inputs| mnc_host::execute(&self.program.plan, &executor, case, 0);
            compare(&self.verifier("the module on the local VM"), self.inputs, run)
        });
        Ok((bytes, verdict.transpose()?))
    }

    pub fn job(&self) -> Result<Artifact, Failure> {
        let (step, plan) = (self.step()?, &self.program.plan);
        let flow =
            optimised(&mnc_dialect::new_context(), &self.program.flows[step], self.build)?.flow;
        let initialized =
            Results::of_initializers(plan, &Initializers(self.program), self.inputs, 1)?;
        let argument = |&wire: &Wire| initialized.value(plan, self.inputs, wire);
        let arguments: Vec<_> = plan.steps[step].arguments.iter().filter_map(argument).collect();
        let standalone = Standalone::new(&Source::for_arguments(&flow, &arguments)?, self.style())?;
        let bytes = standalone.job(&flow, &arguments)?;
        let verdict = self.verifies.then(|| {
            let vm = OnVm::new(&flow, |_| Ok(bytes.clone()))?;
            let executor = WithDefaults { program: self.program, library: &vm };
            let verifier = self.verifier("the job on the local VM");
            verifier.check(self.inputs, mnc_host::execute(plan, &executor, self.inputs, 0))?;
            Ok(verifier.verdict(""))
        });
        let verdict = verdict.transpose()?;
        Ok((bytes, verdict))
    }

    /// The one flow that the file is to hold.
    fn step(&self) -> Result<usize, Failure> {
        check_wraps(self.build)?;
        let steps =
            self.program.plan.steps.iter().enumerate().filter(|(_, step)| !step.is_internal);
        match Vec::from_iter(steps)[..] {
            [(step, _)] => Ok(step),
            [] => Err(Failure::Usage("the program has no flow to emit".into())),
            ref steps => {
                let names = Vec::from_iter(steps.iter().map(|(_, step)| step.name.as_str()));
                Err(Failure::Usage(format!(
                    "a module holds one flow; choose among {} with --flow",
                    names.join(", ")
                )))
            }
        }
    }

    fn style(&self) -> Style {
        Style::new(self.abi, self.build.options.optimise)
    }

    fn verifier<'s>(&'s self, subject: &'s str) -> Verifier<'s> {
        Verifier { program: self.program, overflow: self.build.overflow, subject }
    }
}

struct Initializers<'a>(&'a Program);

impl Executor for Initializers<'_> {
    fn run(&self, step: usize, _: &[&Tensor], _: usize) -> Result<Vec<Tensor>, Failure> {
        construct_natively(self.0, step)
    }
}

/// Runs the one flow by the job that `job` makes of its arguments.
struct OnVm<'a, F> {
    flow: &'a Flow,
    job: F,
    kernels: std::sync::Arc<CompiledKernels>,
}

impl<'a, F: Fn(&[&Tensor]) -> Result<Vec<u8>, Failure> + Sync> OnVm<'a, F> {
    fn new(flow: &'a Flow, job: F) -> Result<Self, Failure> {
        Ok(OnVm { flow, job, kernels: CompiledKernels::new()? })
    }
}

impl<F: Fn(&[&Tensor]) -> Result<Vec<u8>, Failure> + Sync> Executor for OnVm<'_, F> {
    fn run(&self, _: usize, arguments: &[&Tensor], threads: usize) -> Result<Vec<Tensor>, Failure> {
        let reply =
            local_vm(self.kernels.clone(), threads).worker.exchange((self.job)(arguments)?, 0);
        Standalone::returns(self.flow, arguments, &reply.map_err(Failure::Refused)?)
    }
}
