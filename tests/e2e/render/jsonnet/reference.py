"""Prints what the reference implementation makes of FILE, given the plugin's PARAMS as JSON.

conda-forge's `jsonnet` has no command, only this binding of the same library.
"""

import json
import os
import sys

import _jsonnet  # type: ignore[import-untyped]

file, params = sys.argv[1], json.loads(sys.argv[2])


def given(name: str, code: bool) -> dict[str, str]:
    return {each["name"]: each["value"] for each in params.get(name, []) if each.get("code", False) == code}


print(
    _jsonnet.evaluate_file(
        file,
        jpathdir=[os.path.dirname(file), *params.get("libs", [])],
        ext_vars=given("extVars", False),
        ext_codes=given("extVars", True),
        tla_vars=given("tlas", False),
        tla_codes=given("tlas", True),
    )
)
