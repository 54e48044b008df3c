"""What the tool does. This is plain Python, so it is tested without a build."""


def greet(name: str) -> str:
    """Greets someone by name."""
    if not name.strip():
        raise ValueError("the name is empty")
    return f"Hello, {name}!"
