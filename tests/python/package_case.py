"""Finds the package in the checkout, the command in the build, and the tools in .deps."""

import importlib.util
import os
import sys
import unittest

from harness import BUILD, QUICK, ROOT

FOLDERS = [str(ROOT / "python"), str(ROOT / ".deps" / "python")]
sys.path += FOLDERS
os.environ["PATH"] = f"{BUILD}{os.pathsep}{os.environ['PATH']}"


def needs_module(name):
    return unittest.skipIf(QUICK or not importlib.util.find_spec(name), f"it needs {name}")
