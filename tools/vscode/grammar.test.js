// Colours a program with the engine that VS Code uses.

const assert = require("node:assert/strict");
const { readFileSync } = require("node:fs");
const { test } = require("node:test");
const oniguruma = require("vscode-oniguruma");
const { Registry } = require("vscode-textmate");

test("each kind of token has its scope", async () => {
  await oniguruma.loadWASM(readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm")));
  const grammar = await new Registry({
    onigLib: Promise.resolve(oniguruma),
    loadGrammar: async () => require("./maned.tmLanguage.json"),
  }).loadGrammar("source.maned");
  for (const [line, word, scope] of [
    ["x y = # relu 1", "# relu 1", "comment"],
    ['in::x = csv("a#b.csv");', '"a#b.csv"', "string"],
    ["mnd::quantres=2;", "mnd::quantres", "keyword.other"],
    ["calc::lambda_flow layer(x, w) @device(a) {", "layer", "entity.name.function"],
    ["calc::lambda_flow layer(x, w) @device(a) {", "@device", "entity.name.function.decorator"],
    ["x {axis: 1} tensor_sum total =", "axis", "variable.parameter"],
    ["x {axis: 1} tensor_sum total =", "tensor_sum", "support.function"],
    ["x 8 divmod row, column =", "row", "variable.other"],
    ["a b c -rot -0.5 qmul y =", "-rot", "support.function"],
    ["a b c -rot -0.5 qmul y =", "-0.5", "constant.numeric"],
    ["} return y;", "return", "keyword.control"],
  ]) {
    const { tokens } = grammar.tokenizeLine(line, null);
    const token = tokens.find((it) => line.slice(it.startIndex, it.endIndex) === word);
    assert.ok(token?.scopes.at(-1).startsWith(scope), `${word} in ${line}: ${token?.scopes}`);
  }
});
