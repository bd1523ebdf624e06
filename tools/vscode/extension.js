// Starts `mnc lsp` for Maned files. All the rest is the server's.

const { window, workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

/** @type {LanguageClient | undefined} */
let client;

exports.activate = () => {
  const command = workspace.getConfiguration("maned").get("compiler", "mnc");
  client = new LanguageClient("maned", "Maned", { command, args: ["lsp"] }, {
    documentSelector: ["file", "untitled"].map((scheme) => ({ scheme, language: "maned" })),
    synchronize: { fileEvents: workspace.createFileSystemWatcher("**/*.mnd") },
  });
  return client.start().catch(() => {
    window.showErrorMessage(`Cannot run "${command}". Give the path of mnc in the setting maned.compiler.`);
  });
};

exports.deactivate = () => client?.stop();
