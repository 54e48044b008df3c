from toolcell import tool


@tool
def greet(name: str) -> str:
    """Greets someone by name.

    Args:
        name: Who to greet.
    """
    if not name.strip():
        raise ValueError("the name is empty")
    return f"Hello, {name}!"
