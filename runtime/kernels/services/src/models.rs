//! Fits, `ml_predict` and `pca_part`.

use mnc_core::context::Refused;
use mnc_descriptors::model::{Algorithm, Fault, Model};
use mnc_ml::{Fitted, Rows, Training};
use mnc_ops::shape::PcaPart;
use mnc_ops::{Cause, Key};

use super::call::Call;

pub fn fit<'a>(
    call: &mut Call<'a>,
    train: impl FnOnce(Training<'a>, &Call) -> Fitted<'a>,
) -> Result<(), Refused> {
    let training = Training::new(rows(call, 0), call.places(), call.machine);
    let training =
        if call.count(Key::Standardize) == 0 { Ok(training) } else { training.standardized() };
    let training = training.map_err(|shortage| call.lack(shortage))?;
    training.check_scores().map_err(|fault| refuse(call, fault))?;
    let model = train(training, call).map_err(|shortage| call.lack(shortage))?;
    call.produce([model.len(), 0], |result, _| {
        result.copy_from_slice(model);
        Ok(())
    })
}

pub fn predict<const LINKED: u32>(call: &mut Call) -> Result<(), Refused> {
    let (model, rows, machine) = (admitted(call)?, rows(call, 1), call.machine);
    call.may_wrap = model.algorithm != Algorithm::Pca;
    call.produce([0, model.answers().unwrap_or(rows.features)], |answers, narrow| {
        mnc_ml::predict::<LINKED>(&model, rows, answers, narrow, machine)
    })
}

pub fn pca_part(call: &mut Call) -> Result<(), Refused> {
    let (model, part) = (admitted(call)?, PcaPart::of(call.op));
    let pca = model.as_pca(call.count(Key::Components)).map_err(|fault| refuse(call, fault))?;
    call.may_wrap = false;
    call.tabulate(&|element| match part {
        Some(PcaPart::Loadings) => mnc_ml::loading(pca, element, model.unit()),
        Some(PcaPart::Variance) => pca.variances[element].get().into(),
        Some(PcaPart::Explained) => pca.explained[element].get().into(),
        _ => pca.total.get().into(),
    })
}

fn rows<'a>(call: &Call<'a>, position: usize) -> Rows<'a> {
    Rows { elements: call.elements[position], features: call.lengths(position)[1] }
}

/// The first operand as a model that takes the second.
fn admitted<'a>(call: &mut Call<'a>) -> Result<Model<'a>, Refused> {
    let (model, rows) = (Model::parse(call.elements[0]), rows(call, 1));
    let admit =
        |model: Model<'a>| model.admit(call.places(), rows.features, rows.elements).map(|()| model);
    model.and_then(admit).map_err(|fault| refuse(call, fault))
}

fn refuse(call: &mut Call, fault: Fault) -> Refused {
    call.refuse(Cause::Operand { position: fault.position(), fault: &fault })
}
