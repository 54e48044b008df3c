from toolcell import tool


@tool
def echo(text: str) -> str:
    """Gives the text back."""
    return text
