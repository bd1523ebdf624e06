//! Puts a program in place of a flow's ops.

use std::collections::HashMap;

use melior::ir::attribute::{DenseI32ArrayAttribute, DenseI64ArrayAttribute, StringAttribute};
use melior::ir::operation::OperationLike;
use melior::ir::r#type::{IntegerType, MemRefType};
use melior::ir::{
    Attribute, Block, BlockLike, Location, Operation, OperationRef, Region, RegionLike, Type,
    Value, ValueLike,
};
use mnc_graph::ValueId;
use mnc_primitives::{BufferId, Index, Nest, Operand, Program, Scalar, Source, Step, Symbol};

use super::{PLAIN, REDUCERS, affine};
use crate::view::{RANGE, body, operations};
use crate::{FlowView, Kind, build, ffi};

type Attributes<'c> = Vec<(&'static str, Attribute<'c>)>;

struct Writer<'w, 'c> {
    flow: &'w FlowView<'c>,
    program: &'w Program<'w>,
    /// The old return, before which the new ops go.
    end: OperationRef<'c, 'c>,
    location: Location<'c>,
    exact: Type<'c>,
    values: Vec<Value<'c, 'c>>,
    /// These are made where they are first used.
    buffers: HashMap<BufferId, Value<'c, 'c>>,
    extents: HashMap<Symbol, Value<'c, 'c>>,
}

impl<'c> FlowView<'c> {
    pub fn replace_with(self, program: &Program) {
        let mut old = Vec::from_iter(body(self.operation).into_iter().flat_map(operations));
        let Some(&end) = old.last() else { return };
        old.retain(|&operation| {
            !matches!(ffi::name(operation), "maned.parameter" | "maned.constant")
        });
        let exact = Type::parse(self.context, "!prim.int").expect("the dialect is loaded");
        let (values, buffers, extents) = Default::default();
        let location = end.location();
        let mut writer =
            Writer { flow: &self, program, end, location, exact, values, buffers, extents };
        program.steps.iter().for_each(|step| writer.step(step));
        let values = self.returns.iter().map(|&(_, id)| writer.values[id]).collect();
        let returned = [values, writer.buffers(&program.returns)].concat();
        writer.location = location;
        let labels = end.attribute("labels").map(|labels| ("labels", labels));
        writer.insert("return", &[&returned], Vec::from_iter(labels), None);
        old.into_iter().rev().for_each(ffi::erase);
    }
}

impl<'c> Writer<'_, 'c> {
    fn step(&mut self, step: &Step) {
        let (&Step::Shape { value: id, .. }
        | &Step::Check { value: id, .. }
        | &Step::Call { value: id, .. }) = step
        else {
            return step.nest().into_iter().for_each(|nest| self.nest(nest));
        };
        self.location = self.flow.nodes[id].operation.location();
        let buffers = self.buffers(&step.reads());
        match *step {
            Step::Check { bounds, .. } => {
                let bounds = vec![("bounds", build::bounds(self.flow.context, bounds))];
                self.insert("check", &[&[self.values[id], buffers[0]]], bounds, None);
            }
            Step::Call { result, .. } => {
                let operands = [vec![self.values[id], self.buffer(result)], buffers].concat();
                self.insert("call", &[&operands], Vec::new(), None);
            }
            Step::Shape { .. } | Step::Nest(_) => self.shape(id, &buffers),
        }
    }

    fn shape(&mut self, id: ValueId, sizes: &[Value<'c, 'c>]) {
        let node = &self.flow.nodes[id];
        let made = match node.kind {
            Kind::Parameter { .. } => None,
            Kind::Constant(_) => {
                ffi::move_before(node.operation, self.end);
                None
            }
            Kind::Apply(op) => {
                let mut attributes = build::keys(self.flow.context, &op);
                attributes.push(("op", self.text(op.kind.name())));
                attributes.extend(node.operation.attribute(RANGE).map(|it| (RANGE, it)));
                let operands = Vec::from_iter(node.operands.iter().map(|&id| self.values[id]));
                self.insert("shape", &[&operands, sizes], attributes, Some(node.value().r#type()))
            }
        };
        self.values.push(made.unwrap_or_else(|| node.value()));
    }

    fn nest(&mut self, nest: &Nest) {
        let (context, loops) = (self.flow.context, nest.lengths().count());
        self.location = self.flow.nodes[nest.site()].operation.location();
        let region = Region::new();
        let (block, mut terms) = (region.append_block(Block::new(&[])), Vec::new());
        for node in &nest.body.0 {
            let mut groups = vec![Vec::from_iter(node.inputs.iter().map(|&input| terms[input]))];
            let (name, mut attributes) = match &node.scalar {
                &Scalar::Operand(position) => {
                    self.operand(&nest.operands[position], loops, &mut groups)
                }
                &Scalar::Number(value) => {
                    ("number", vec![("value", ffi::integer(context, 64, value))])
                }
                &Scalar::Shr(places) => ("shr", vec![("places", self.small(places as i32))]),
                &Scalar::Narrow(overflow) => {
                    ("narrow", Vec::from_iter(build::overflow(context, overflow)))
                }
                Scalar::Reduce(reducer) => {
                    ("reduce", vec![("kind", self.text(name_in(&REDUCERS, reducer)))])
                }
                Scalar::Table(table) => {
                    let samples =
                        ("samples", DenseI32ArrayAttribute::new(context, &table.samples).into());
                    let step_bits = ("step_bits", self.small(table.step_bits as i32));
                    ("table", vec![("label", self.text(&table.name)), step_bits, samples])
                }
                plain => (name_in(&PLAIN, plain), Vec::new()),
            };
            attributes.extend(self.within(node.fact));
            let groups = Vec::from_iter(groups.iter().map(Vec::as_slice));
            let made = block.append_operation(self.operation(
                name,
                &groups,
                attributes,
                Some(self.exact),
                None,
            ));
            terms.extend(made.results().map(Value::from));
        }
        let (place, extents) = self.map(loops, &[&nest.place]);
        let stored = [vec![terms[terms.len() - 1], self.buffer(nest.result)], extents].concat();
        block.append_operation(self.operation("store", &[&stored], vec![place], None, None));
        let (lengths, extents) = self.map(0, &Vec::from_iter(nest.lengths()));
        let sites = Vec::from_iter(nest.sites.iter().map(|&site| self.values[site]));
        let attributes = vec![lengths, ("inner", self.small(nest.inner.len() as i32))];
        self.put(self.operation("nest", &[&sites, &extents], attributes, None, Some(region)));
    }

    fn operand(
        &mut self,
        operand: &Operand,
        loops: usize,
        groups: &mut Vec<Vec<Value<'c, 'c>>>,
    ) -> (&'static str, Attributes<'c>) {
        let (name, results) = match operand {
            Operand::Position(at) => ("position", vec![at]),
            Operand::Element(it) => {
                ("load", [&it.at].into_iter().chain(it.within.as_flattened()).collect())
            }
        };
        let (map, extents) = self.map(loops, &results);
        *groups = match operand.access() {
            None => vec![extents],
            Some(access) => {
                let spread = access.spread.iter().flatten().map(|&id| self.values[id]).collect();
                vec![vec![self.buffer(access.buffer)], extents, spread]
            }
        };
        (name, vec![map])
    }

    fn buffers(&mut self, ids: &[BufferId]) -> Vec<Value<'c, 'c>> {
        ids.iter().map(|&id| self.buffer(id)).collect()
    }

    fn buffer(&mut self, id: BufferId) -> Value<'c, 'c> {
        if !self.buffers.contains_key(&id) {
            let buffer = &self.program.buffers[id];
            let (length, extents) = self.map(0, &[&buffer.length]);
            let mut attributes =
                Vec::from_iter(self.within(buffer.bounds.ends()).into_iter().chain([length]));
            if let Source::Temporary(role) = buffer.source {
                attributes.push(("role", self.text(role)));
            }
            let element = IntegerType::new(self.flow.context, buffer.bits).into();
            let ty =
                MemRefType::new(element, &[buffer.length.fixed().unwrap_or(i64::MIN)], None, None);
            let operands = [vec![self.values[buffer.value]], extents].concat();
            let made = self.insert("buffer", &[&operands], attributes, Some(ty.into()));
            self.buffers.extend(made.map(|made| (id, made)));
        }
        self.buffers[&id]
    }

    fn map(
        &mut self,
        loops: usize,
        results: &[&Index],
    ) -> ((&'static str, Attribute<'c>), Vec<Value<'c, 'c>>) {
        let (map, symbols) = affine::map(self.flow.context, loops, results);
        (("map", map), symbols.into_iter().map(|symbol| self.extent(symbol)).collect())
    }

    fn extent(&mut self, symbol: Symbol) -> Value<'c, 'c> {
        if !self.extents.contains_key(&symbol) {
            let (name, value, numbers) = match symbol {
                Symbol::Extent { value, start, end } => {
                    ("extent", value, vec![("start", start), ("end", end)])
                }
                Symbol::Exceeds { value, count } => ("exceeds", value, vec![("count", count)]),
                Symbol::Counter(_) => unreachable!("a counter is a dimension of its map"),
            };
            let attributes =
                numbers.into_iter().map(|(key, number)| (key, self.small(number))).collect();
            let made = self.insert(
                name,
                &[&[self.values[value]]],
                attributes,
                Some(Type::index(self.flow.context)),
            );
            self.extents.extend(made.map(|made| (symbol, made)));
        }
        self.extents[&symbol]
    }

    fn within(&self, ends: Option<(i64, i64)>) -> Option<(&'static str, Attribute<'c>)> {
        ends.map(|(low, high)| {
            ("within", DenseI64ArrayAttribute::new(self.flow.context, &[low, high]).into())
        })
    }

    fn text(&self, text: &str) -> Attribute<'c> {
        StringAttribute::new(self.flow.context, text).into()
    }

    fn small(&self, number: i32) -> Attribute<'c> {
        ffi::integer(self.flow.context, 32, number.into())
    }

    fn insert(
        &self,
        name: &str,
        operands: &[&[Value<'c, 'c>]],
        attributes: Attributes<'c>,
        result: Option<Type<'c>>,
    ) -> Option<Value<'c, 'c>> {
        self.put(self.operation(name, operands, attributes, result, None))
            .results()
            .next()
            .map(Value::from)
    }

    fn put(&self, operation: Operation<'c>) -> OperationRef<'c, 'c> {
        self.end
            .block()
            .expect("a return is in its flow")
            .insert_operation_before(self.end, operation)
    }

    /// An op that takes several groups of operands records their sizes.
    fn operation(
        &self,
        name: &str,
        operands: &[&[Value<'c, 'c>]],
        mut attributes: Attributes<'c>,
        result: Option<Type<'c>>,
        region: Option<Region<'c>>,
    ) -> Operation<'c> {
        let context = self.flow.context;
        if operands.len() > 1 {
            let sizes = Vec::from_iter(operands.iter().map(|group| group.len() as i32));
            attributes
                .push(("operandSegmentSizes", DenseI32ArrayAttribute::new(context, &sizes).into()));
        }
        ffi::operation(context, &format!("prim.{name}"), self.location, &attributes, |op| {
            let op = op.add_operands(&operands.concat()).add_results(result.as_slice());
            op.add_regions_vec(Vec::from_iter(region))
        })
    }
}

fn name_in<T: PartialEq>(names: &[(&'static str, T)], wanted: &T) -> &'static str {
    names.iter().find(|(_, item)| item == wanted).expect("each has a name").0
}
