"""Joins the `PLUGIN` of plugin.py to the WIT contract. This is the module that componentize-py is given."""

import json
import random
import sys
import traceback
from functools import partial

import wit_world
from componentize_py_types import Err
from wit_world.imports import source, types

from holdfast_sdk import Fault, Request
from holdfast_sdk.packed import pack, unpack
from plugin import PLUGIN

# The runtime calls `random.seed()` in each instance. Drawing on the secret seed would taint every render.
random.seed = partial(lambda seed, a=0, version=2: seed(a, version), random.seed)


class WitWorld(wit_world.WitWorld):
    def describe(self) -> types.Description:
        needs = [types.Capability[need.upper()] for need in PLUGIN.needs]
        schema = json.dumps(PLUGIN.params_schema)
        return types.Description(PLUGIN.name, PLUGIN.version, PLUGIN.summary, schema, needs, PLUGIN.keeps_objects)

    def render(self, request: types.Request) -> list[types.Object]:
        try:
            given = Request(
                params=json.loads(request.params),
                input=None if request.input is None else [unpack(packed) for packed in request.input],
                path=request.path,
                read_folder=lambda: [unpack(packed) for packed in source.render("directory", request.path, "{}")],
            )
            return [pack(rendered) for rendered in PLUGIN.render(given)]
        except Fault as fault:
            failure = types.Diagnostic(str(fault), fault.at.file, fault.at.line or None)
        except Exception:  # noqa: BLE001 - left alone, it would end in a trap that buries the traceback
            failure = types.Diagnostic(traceback.format_exc().rstrip(), None, None)
        finally:
            # The instance is dropped without Python's exit, which would have done this.
            sys.stdout.flush()
        raise Err([failure])
