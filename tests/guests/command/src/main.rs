//! A WASI command that does what its first argument says.

use std::io::{Read, Write};

fn main() -> std::io::Result<()> {
    let (args, mut input) = (std::env::args().collect::<Vec<_>>(), String::new());
    std::io::stdin().read_to_string(&mut input)?;
    match args.get(1).map(String::as_str) {
        Some("upper") => print!("{}", input.to_uppercase()),
        Some("binary") => std::io::stdout().write_all(&[0xff, 0, 1])?,
        Some("panic") => panic!("without the SDK"),
        Some("flood") => loop {
            println!("{input:4096}");
        },
        Some("fail") => {
            eprintln!("no such file");
            std::process::exit(1);
        }
        _ => print!("{args:?}"),
    }
    std::io::stdout().flush()
}
