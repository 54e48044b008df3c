import os

MODE = os.environ.get("MODE", "unset")
SET_BY_THE_SERVER = os.environ.get("SET_BY_THE_SERVER")
