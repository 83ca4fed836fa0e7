//! `topoc lsp` under Neovim, set up with the manual's own lines.

use serde_json::{Value, json};

use crate::support::{Sandbox, repository};

const FILE: &str = r#"use "std/nvidia"
use "std/switches"
cluster pod {
    hosts dgx-h100 count=128
    fabric compute clos {
        rails   8
        tier leaf switch=qm9700 dwon=32
        tier spine switch=qm9700
    }
}
"#;

const SCRIPT: &str = r#"
vim.cmd.edit('cluster.kdl')
local function await(done) assert(vim.wait(60000, done, 20)) end
local function ask(method, line, character)
    local place = { textDocument = { uri = vim.uri_from_bufnr(0) }, position = { line = line, character = character } }
    return vim.lsp.buf_request_sync(0, method, place, 60000)[1].result
end
local seen = {}

await(function() return #vim.diagnostic.get(0) > 0 end)
local slip = vim.diagnostic.get(0)[1]
seen.slip = { slip.code, slip.lnum, slip.col }
vim.api.nvim_buf_set_text(0, slip.lnum, slip.col, slip.lnum, slip.col + 4, { 'down' })
await(function() return #vim.diagnostic.get(0) == 0 and #vim.lsp.inlay_hint.get({ bufnr = 0 }) == 2 end)
seen.hints = vim.tbl_map(function(hint) return hint.inlay_hint.label end, vim.lsp.inlay_hint.get({ bufnr = 0 }))
seen.offered = vim.tbl_map(function(completion) return completion.label end, ask('textDocument/completion', 7, 27))
seen.hover = ask('textDocument/hover', 6, 33).contents.value
vim.lsp.buf.format({ timeout_ms = 60000 })
vim.cmd.write()

vim.api.nvim_win_set_cursor(0, { 4, 12 })
vim.lsp.buf.definition()
await(function() return vim.fn.expand('%:t') == 'nvidia.kdl' end)
seen.definition = vim.api.nvim_get_current_line()
vim.fn.writefile({ vim.json.encode(seen) }, 'seen.json')
"#;

#[test]
fn neovim_finds_a_slip_mends_it_and_sees_the_sizes() {
    let manual = std::fs::read_to_string(repository("docs/editing.md")).unwrap();
    let setup = manual.split("```lua\n").nth(1).unwrap().split("```").next().unwrap();
    let sandbox = Sandbox::with(FILE);
    sandbox.write("init.lua", setup).write("script.lua", SCRIPT);
    let nvim = repository("target/neovim/bin/nvim");
    sandbox
        .shell(&format!(
            "HOME=$PWD timeout 300 {} --headless -i NONE -u init.lua -l script.lua",
            nvim.display()
        ))
        .ok();

    let seen: Value = serde_json::from_str(&sandbox.read("seen.json")).unwrap();
    assert_eq!(seen["slip"], json!(["schema::unknown-property", 6, 32]));
    assert_eq!(
        seen["hints"],
        json!(["32 switches, 64 of 64 ports", "16 switches, 64 of 64 ports"])
    );
    assert!(seen["offered"].as_array().unwrap().contains(&json!("q3400")), "{seen}");
    assert!(seen["hover"].as_str().unwrap().contains("the host links of a leaf"), "{seen}");
    assert!(seen["definition"].as_str().unwrap().starts_with("system dgx-h100"), "{seen}");
    assert_eq!(
        sandbox.read("cluster.kdl"),
        FILE.replace("rails   8", "rails 8").replace("dwon", "down")
    );
}
