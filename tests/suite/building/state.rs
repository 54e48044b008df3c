//! Which tools are kept for each caller.

use crate::harness::{Site, assert_has, run};
use crate::suite::cli::projects::shell;

const FRESH: &str = "Each call gets a fresh instance";

async fn check(file: &str, around: &str, cases: &[(&str, &str)]) -> Site {
    let site = Site::with(&[]);
    for (source, says) in cases {
        site.write(file, format!("{around}\n{source}\n"));
        let said = run(&mut shell(&site, "", &format!("toolcell build {file} 2>&1"))).await.succeeded();
        assert!(said.contains(says), "{source}\n{said}");
    }
    site
}

#[tokio::test]
async fn python_that_holds_anything_that_can_change_is_kept() {
    let around =
        "import dataclasses, functools, os, re, toolcell\n@toolcell.tool(annotations={'a': [1]})\ndef a(): ...";
    let harmless = "URL = os.getenv('URL', 'a').rstrip('/')\nWORD = re.compile('a')\nnotes = toolcell.kv.Bucket()
@dataclasses.dataclass\nclass B:\n c: list = dataclasses.field(default_factory=list)\n def d(self): self.c = notes['e'] = []
if __name__ == '__main__':\n seen = []";
    let cases = [
        (harmless, FRESH),
        ("todos = []", "kept for each caller, as a.py:4 holds `todos`"),
        ("count = 0\ndef b():\n global count", "changes `count`"),
        ("def b(seen={}): ...", "gives `b` a default"),
        ("class B:\n count = 0\n def c(self): B.count += 1", "changes `B`"),
        ("@functools.cache\ndef b(): ...", "uses `@functools.cache`"),
        ("def b(): os.environ['C'] = 'd'", "changes `os.environ`"),
        ("def b(): ...\nb()", "runs `b` at its start"),
        ("todos = []\ntoolcell.keep(False)", FRESH),
        ("toolcell.keep(True)", "kept for each caller, as a.py says so"),
    ];
    let site = check("a.py", around, &cases).await;
    let review = "touch toolcell.toml; toolcell inspect tools/a.wasm; toolcell lock tools --config toolcell.toml --yes
                  toolcell add tools/a.wasm --name b";
    let said = run(&mut shell(&site, "", review)).await.succeeded();
    assert_eq!(said.matches("holds state, so one instance is kept for each caller").count(), 3, "{said}");
    assert_has(site.read("toolcell.lock"), r#""keep": true"#);
}

#[tokio::test]
async fn typescript_that_holds_anything_that_can_change_is_kept() {
    let around = "import { keep, kv, tool } from 'toolcell'; import { z } from 'zod'; import fs from 'node:fs';
                  tool('a', { input: { b: z.enum(['c']) } }, () => [fs, keep, kv].length);";
    let harmless = "const url = (process.env.URL ?? 'a').trim(), Row = z.object({}), shape = { row: Row.optional() };
                    let limit = 5; enum Size { Small } const notes = new kv.Bucket();
                    export function b(c: number[]) { let d = limit; d++; c[0] = d; return [url, shape, Size, notes]; }";
    let cases = [
        (harmless, FRESH),
        ("const todos = new Map();", "kept for each caller, as a.ts holds `todos`"),
        ("let count = 0; export const b = () => count++;", "changes `count`"),
        ("const next = (() => { let n = 0; return () => n++; })();", "holds `next`"),
        ("const started = Date.now();", "holds `started`"),
        ("export class B { static seen = []; }", "holds `static seen"),
        ("export function b() { process.env.C = 'd'; }", "changes `process.env.C`"),
        ("const todos = []; keep(false);", FRESH),
    ];
    check("a.ts", around, &cases).await;
}
