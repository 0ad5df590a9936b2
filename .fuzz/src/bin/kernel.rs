#![no_main]

const HEAD: &str = "---\nid: m\nkind: intent\nstatement: \"THE m SHALL hold.\"\n---\n## Model\n### States\n- `a`\n\
    ## Constraints\n| id | kind | expr |\n|---|---|---|\n";

libfuzzer_sys::fuzz_target!(|formula: &str| {
    let text = format!("{HEAD}| k | invariant | `**kernel:** {}` |\n", formula.replace('\n', " "));
    specodelic_fuzz::load("m.md", text.as_bytes());
});
