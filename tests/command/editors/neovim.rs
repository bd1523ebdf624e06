use std::path::Path;
use std::{env, fs};

use super::project;
use crate::folder::{Finished, MNC, repository};

#[test]
fn neovim_gets_diagnostics_hover_and_a_definition_with_the_lines_in_the_docs() {
    let folder = project();
    let page = fs::read_to_string(repository("docs/editors.md")).unwrap();
    let setups =
        Vec::from_iter(page.split("```lua\n").skip(1).map(|it| it.split("```").next().unwrap()));
    let [recent, earlier] = setups[..] else {
        panic!("the page has {} blocks of Lua", setups.len())
    };
    folder.write(
        "init.lua",
        format!("if vim.fn.has('nvim-0.11') == 1 then\n{recent}else\n{earlier}end"),
    );
    folder.write("session.lua", include_str!("session.lua"));
    let mut neovim = folder.command("nvim --headless -n -i NONE -u init.lua -S session.lua");
    let path =
        format!("{}:{}", Path::new(MNC).parent().unwrap().display(), env::var("PATH").unwrap());
    insta::assert_snapshot!(Finished::of(neovim.env("PATH", path)).succeeds(), @r"
    11:11 nothing binds 'relo' here; did you mean 'relu'?
    ```maned
    a relu
    ```

    The element, or 0 if it is negative.

    ```maned
    x w linear hidden =
    ```

    shape `[?x1]`, range `-100..150`, scale `10^-2`
    lib.mnd:3
    ");
}
