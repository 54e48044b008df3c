//! The binary embeds these folders, and `include_dir` does not tell Cargo so.

fn main() {
    println!("cargo::rerun-if-changed=builders");
    println!("cargo::rerun-if-changed=templates");
}
