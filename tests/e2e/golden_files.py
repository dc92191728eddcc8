"""Compares output with the files in golden/. SONDE_UPDATE_GOLDEN=1 rewrites them."""

import os
from pathlib import Path

GOLDEN = Path(__file__).with_name("golden")
UNICODE = {"LC_ALL": "C.UTF-8"}


def check_golden(name, text):
    path = GOLDEN / name
    if os.environ.get("SONDE_UPDATE_GOLDEN"):
        path.write_text(text, encoding="utf-8")
    assert text == path.read_text(encoding="utf-8")
