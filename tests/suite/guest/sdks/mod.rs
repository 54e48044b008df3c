//! Tools that are written with the Python and TypeScript SDKs give what they give natively, or fail and say why.

mod databases;
mod everyday;
mod instances;
mod results;

use crate::harness::{Site, repository, run};
use crate::suite::cli::projects::shell;
use tokio::sync::OnceCell;

#[derive(Clone, Copy, Debug)]
enum Language {
    Python,
    TypeScript,
}

const LANGUAGES: [Language; 2] = [Language::Python, Language::TypeScript];

/// Has the program `habits` as a component without a prefix. `settings` go into its section.
async fn with_habits(language: Language, settings: &str) -> Site {
    static BUILT: [OnceCell<Vec<u8>>; 2] = [const { OnceCell::const_new() }; 2];
    let site = Site::with(&[]).config(&format!(
        "[components.habits]
         prefix = ''
         env = {{ KEY = 'sesame', DRY_RUN = '1', TZ = 'Asia/Tokyo' }}
         fs = [{{ host = 'data', guest = '/data', write = true }}, {{ host = 'shelf', guest = '/shelf' }}]
         {settings}"
    ));
    let build = async || {
        let source =
            repository().join("tests/programs").join(["python/habits.py", "typescript/habits.ts"][language as usize]);
        run(&mut shell(&site, "", &format!("toolcell build '{}' -o built.wasm", source.display()))).await.succeeded();
        std::fs::read(site.path("built.wasm")).unwrap()
    };
    site.tool("habits", BUILT[language as usize].get_or_init(build).await);
    ["data/file", "shelf/file"].iter().for_each(|file| site.write(file, ""));
    site
}
