"""Where things lie in a cell."""

APP = "/toolcell/app"
HOME = "/toolcell/home"
SITE = f"{APP}/site-packages"
STANDARD_LIBRARY = f"{APP}/.toolcell/python"
RUNTIME = f"{APP}/.toolcell/runtime"
#: This says how a server is started. A tool is sent it, with the bytecode of its first module after it.
ENTRY = f"{APP}/.toolcell/entry"
