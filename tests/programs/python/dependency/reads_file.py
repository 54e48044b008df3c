from pathlib import Path

HAS_SETTINGS = Path("~/.shoprc").expanduser().exists()
