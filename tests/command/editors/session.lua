-- Edits p.mnd as a user would, and prints what the server has told the editor.

local function ask(method, line, column)
  local uri = vim.uri_from_bufnr(0)
  local params = { textDocument = { uri = uri }, position = { line = line, character = column } }
  local _, answer = next(vim.lsp.buf_request_sync(0, "textDocument/" .. method, params, 60000))
  return answer.result
end

local function wait_for_diagnostics(count)
  assert(vim.wait(60000, function() return #vim.diagnostic.get(0) == count end), "no diagnostics")
end

local is_done, failure = pcall(function()
  vim.cmd("edit p.mnd")
  vim.api.nvim_buf_set_text(0, 11, 11, 11, 15, { "relo" })
  wait_for_diagnostics(1)
  local found = vim.diagnostic.get(0)[1]
  io.write(found.lnum, ":", found.col, " ", found.message, "\n")
  vim.cmd("silent undo")
  wait_for_diagnostics(0)
  io.write(ask("hover", 11, 12).contents.value, "\n", ask("hover", 11, 5).contents.value, "\n")
  local definition = ask("definition", 10, 17)
  io.write(vim.fn.fnamemodify(vim.uri_to_fname(definition.uri), ":t"), ":", definition.range.start.line, "\n")
end)
io.stderr:write(is_done and "" or failure)
vim.cmd(is_done and "quitall!" or "cquit")
