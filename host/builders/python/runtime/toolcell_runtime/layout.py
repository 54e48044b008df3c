"""Where things lie in a cell."""

APP = "/toolcell/app"
HOME = "/toolcell/home"
SITE = f"{APP}/site-packages"
STANDARD_LIBRARY = f"{APP}/.toolcell/python"
RUNTIME = f"{APP}/.toolcell/runtime"
#: A line of JSON says how the program is started. The bytecode of a tool's first module may follow.
ENTRY = f"{APP}/.toolcell/entry"
