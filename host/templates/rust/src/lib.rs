use toolcell_sdk::{export, tool};

/// Greets someone by name.
#[tool(read_only)]
fn greet(
    /// Who to greet.
    name: &str,
) -> Result<String, &'static str> {
    match name.trim() {
        "" => Err("the name is empty"),
        name => Ok(format!("Hello, {name}!")),
    }
}

export!(greet);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn greets_only_someone_with_a_name() {
        assert_eq!(greet("Ada").unwrap(), "Hello, Ada!");
        assert!(greet(" ").is_err());
    }
}
