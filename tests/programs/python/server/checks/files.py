import getpass
import importlib.metadata
import importlib.resources
import json
import os
import pkgutil
import tempfile
import zoneinfo
from datetime import datetime
from pathlib import Path


def data_beside_the_source_is_there():
    assert json.loads((Path(__file__).parent.parent / "rates.json").read_text()) == {"NOK": 11.5}
    assert "threads" in [module.name for module in pkgutil.iter_modules([os.path.dirname(__file__)])]


def packages_have_their_files_and_versions():
    assert importlib.metadata.version("mcp") == "2.4.1"
    assert "BEGIN CERTIFICATE" in importlib.resources.files("certifi").joinpath("cacert.pem").read_text()
    assert datetime.fromtimestamp(0, zoneinfo.ZoneInfo("Asia/Tokyo")).hour == 9


def the_standard_library_can_be_imported_late():
    for name in ["difflib", "encodings.cp1252", "multiprocessing", "shutil", "sqlite3", "tarfile", "unittest.mock"]:
        importlib.import_module(name)
    assert "é".encode("cp1252") == b"\xe9"


def temporary_files_work():
    with tempfile.TemporaryDirectory() as folder, tempfile.NamedTemporaryFile(dir=folder) as file:
        file.write(b"text")
        file.flush()
        assert Path(file.name).read_bytes() == b"text"


def a_print_without_a_line_end_breaks_no_message():
    assert print("no line end", end="", flush=True) is None


def the_null_device_and_the_user_are_there():
    with open(os.devnull, "w") as sink:
        assert sink.write("gone") == 4
    assert getpass.getuser()
