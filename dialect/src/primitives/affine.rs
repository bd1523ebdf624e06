//! Indices as MLIR's affine maps, which melior does not wrap.

#![allow(unsafe_code)]

use melior::Context;
use melior::ir::{Attribute, AttributeLike};
use mlir_sys::*;
use mnc_primitives::{Index, Symbol};

/// The map over that many loops, and what each of its symbols stands for.
pub fn map<'c>(
    context: &'c Context,
    loops: usize,
    results: &[&Index],
) -> (Attribute<'c>, Vec<Symbol>) {
    let (context, mut symbols) = (context.to_raw(), Vec::new());
    // SAFETY: the context is alive, and owns all that is made here. A term has at most one counter,
    // so each product has a symbolic side.
    unsafe {
        let constant = |value| mlirAffineConstantExprGet(context, value);
        let mut symbol = |symbol: &Symbol| match symbol {
            Symbol::Counter(level) => mlirAffineDimExprGet(context, *level as isize),
            _ => {
                symbols.extend((!symbols.contains(symbol)).then(|| symbol.clone()));
                let position = symbols.iter().take_while(|known| *known != symbol).count();
                mlirAffineSymbolExprGet(context, position as isize)
            }
        };
        let mut expression = |index: &&Index| {
            let terms = index.terms().iter().map(|(all, factor)| {
                all.iter()
                    .fold(constant(*factor), |so_far, it| mlirAffineMulExprGet(symbol(it), so_far))
            });
            let terms = terms.chain([constant(index.constant)]);
            terms.fold(constant(0), |sum, term| mlirAffineAddExprGet(sum, term))
        };
        let mut results = Vec::from_iter(results.iter().map(&mut expression));
        let [loops, count, length] = [loops, symbols.len(), results.len()].map(|it| it as isize);
        let map = mlirAffineMapGet(context, loops, count, length, results.as_mut_ptr());
        (Attribute::from_raw(mlirAffineMapAttrGet(map)), symbols)
    }
}

/// `None` unless it is a map of sums and products, over that many loops and these symbols.
pub fn results(attribute: Attribute, loops: usize, symbols: &[Index]) -> Option<Vec<Index>> {
    // SAFETY: each accessor is called on the kind of attribute or expression that it is for.
    unsafe {
        let map =
            attribute.is_affine_map().then(|| mlirAffineMapAttrGetValue(attribute.to_raw()))?;
        let arity = [mlirAffineMapGetNumDims(map), mlirAffineMapGetNumSymbols(map)];
        (arity == [loops as isize, symbols.len() as isize]).then_some(())?;
        let results =
            (0..mlirAffineMapGetNumResults(map)).map(|at| mlirAffineMapGetResult(map, at));
        results.map(|result| polynomial(result, symbols)).collect()
    }
}

fn polynomial(expression: MlirAffineExpr, symbols: &[Index]) -> Option<Index> {
    // SAFETY: as above.
    unsafe {
        let left = || polynomial(mlirAffineBinaryOpExprGetLHS(expression), symbols);
        let right = || polynomial(mlirAffineBinaryOpExprGetRHS(expression), symbols);
        if mlirAffineExprIsAConstant(expression) {
            Some(mlirAffineConstantExprGetValue(expression).into())
        } else if mlirAffineExprIsADim(expression) {
            Some(Index::counter(mlirAffineDimExprGetPosition(expression) as usize))
        } else if mlirAffineExprIsASymbol(expression) {
            symbols.get(mlirAffineSymbolExprGetPosition(expression) as usize).cloned()
        } else if mlirAffineExprIsAAdd(expression) {
            Some(left()? + right()?)
        } else {
            mlirAffineExprIsAMul(expression).then(|| Some(left()? * right()?))?
        }
    }
}
