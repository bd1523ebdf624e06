//! Puts a program in place of a flow's ops.

use std::collections::HashMap;

use melior::ir::attribute::{DenseI32ArrayAttribute, DenseI64ArrayAttribute, StringAttribute};
use melior::ir::operation::OperationLike;
use melior::ir::r#type::{IntegerType, MemRefType};
use melior::ir::{
    Attribute, Block, BlockLike, BlockRef, Location, Operation, OperationRef, Region, RegionLike,
    Type, Value, ValueLike,
};
use mnc_graph::ValueId;
use mnc_primitives::{
    BufferId, Index, Nest, Operand, Program, Scalar, Source, Step, Symbol, repeated,
};

use super::{FUNCTIONS, PLAIN, REDUCERS, affine};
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
        writer.steps(&program.steps, None);
        let values = self.returns.iter().map(|&(_, id)| writer.values[id]).collect();
        let returned = [values, writer.buffers(&program.returns)].concat();
        writer.location = location;
        let labels = end.attribute("labels").map(|labels| ("labels", labels));
        writer.insert("return", &[&returned], Vec::from_iter(labels), None);
        old.into_iter().rev().for_each(ffi::erase);
    }
}

impl<'c> Writer<'_, 'c> {
    /// Puts them in the block of a repeat, if they are in one.
    fn steps(&mut self, mut steps: &[Step], block: Option<BlockRef<'c, '_>>) {
        while let Some(step) = steps.split_off_first() {
            let id = match *step {
                Step::End => continue,
                Step::Nest(ref nest) => nest.site(),
                Step::Shape { value, .. }
                | Step::Check { value, .. }
                | Step::Call { value, .. }
                | Step::Sort { value, .. }
                | Step::Scatter { value, .. }
                | Step::Repeat { value, .. } => value,
            };
            self.location = self.flow.nodes[id].operation.location();
            let reads = self.buffers(&step.reads());
            let operation = match step {
                Step::Shape { .. } | Step::End => {
                    self.shape(id, &reads);
                    continue;
                }
                Step::Nest(nest) => self.nest(nest),
                Step::Check { bounds, .. } => self.work("check", id, &step.reads(), bounds, None),
                Step::Call { result, .. } => {
                    let operands = [vec![self.values[id], self.buffer(*result)], reads].concat();
                    self.operation("call", &[&operands], Vec::new(), None, None)
                }
                Step::Sort { elements, is_falling, sizes, result, .. } => self.work(
                    "sort",
                    id,
                    &[*result, *elements],
                    sizes,
                    is_falling.then_some("falling"),
                ),
                Step::Scatter { operands: [indices, terms], sizes, result, .. } => {
                    self.work("scatter", id, &[*result, *indices, *terms], sizes, None)
                }
                Step::Repeat { count, .. } => {
                    let (region, body, (count, extents)) =
                        (Region::new(), repeated(steps), self.map(0, &[count]));
                    self.steps(body, Some(region.append_block(Block::new(&[]))));
                    (steps, self.location) =
                        (&steps[body.len()..], self.flow.nodes[id].operation.location());
                    self.operation(
                        "repeat",
                        &[&[self.values[id]], &reads, &extents],
                        vec![count],
                        None,
                        Some(region),
                    )
                }
            };
            match block {
                Some(block) => _ = block.append_operation(operation),
                None => _ = self.put(operation),
            }
        }
    }

    fn work(
        &mut self,
        name: &str,
        id: ValueId,
        buffers: &[BufferId],
        sizes: &[Index],
        flag: Option<&'static str>,
    ) -> Operation<'c> {
        let (map, extents) = self.map(0, &Vec::from_iter(sizes));
        let operands = [vec![self.values[id]], self.buffers(buffers), extents].concat();
        self.operation(
            name,
            &[&operands],
            self.flag(flag).into_iter().chain([map]).collect(),
            None,
            None,
        )
    }

    fn flag(&self, name: Option<&'static str>) -> Option<(&'static str, Attribute<'c>)> {
        name.map(|name| (name, Attribute::unit(self.flow.context)))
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

    fn nest(&mut self, nest: &Nest) -> Operation<'c> {
        let (context, loops) = (self.flow.context, nest.lengths().count());
        let region = Region::new();
        let (block, mut terms) = (region.append_block(Block::new(&[])), Vec::new());
        for node in &nest.body.0 {
            let mut groups = vec![Vec::from_iter(node.inputs.iter().map(|&input| terms[input]))];
            let (name, mut attributes) = match &node.scalar {
                &(Scalar::Operand(position) | Scalar::Lookup(position)) => {
                    self.operand(&nest.operands[position], loops, &mut groups)
                }
                &Scalar::Number(value) => {
                    ("number", vec![("value", ffi::integer(context, 64, value))])
                }
                &Scalar::Wrap(bits) => ("wrap", vec![("bits", self.small(bits as i32))]),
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
        self.operation("nest", &[&sites, &extents], attributes, None, Some(region))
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
                let spread = access
                    .spread
                    .iter()
                    .flat_map(|it| [it.from, it.to])
                    .map(|id| self.values[id])
                    .collect();
                vec![vec![self.buffer(access.buffer)], extents, spread, groups.concat()]
            }
        };
        let spread = operand.access().and_then(|access| access.spread).filter(|it| it.of_matrices);
        (name, self.flag(spread.map(|_| "matrices")).into_iter().chain([map]).collect())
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
            attributes.extend(buffer.source.role().map(|role| ("role", self.text(role))));
            attributes.extend(self.flag(buffer.is_variable().then_some("variable")));
            if let Source::Table(_, elements) = &buffer.source {
                attributes.push((
                    "table",
                    DenseI64ArrayAttribute::new(self.flow.context, elements).into(),
                ));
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
            let (name, operands, attributes) = match symbol {
                Symbol::Extent { value, start, end } => (
                    "extent",
                    vec![self.values[value]],
                    vec![("start", self.small(start)), ("end", self.small(end))],
                ),
                Symbol::Rank(value) => ("rank", vec![self.values[value]], Vec::new()),
                Symbol::Derived(function, ref arguments) => {
                    let (map, extents) = self.map(0, &arguments.each_ref());
                    (
                        "derive",
                        extents,
                        vec![("function", self.text(name_in(&FUNCTIONS, &function))), map],
                    )
                }
                Symbol::Round(depth) => {
                    ("round", Vec::new(), vec![("depth", self.small(depth as i32))])
                }
                Symbol::Counter(_) => unreachable!("a counter is a dimension of its map"),
            };
            let made =
                self.insert(name, &[&operands], attributes, Some(Type::index(self.flow.context)));
            self.extents.extend(made.map(|made| (symbol.clone(), made)));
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
