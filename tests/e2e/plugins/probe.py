"""Tries what a plugin may not do, when the variable PROBE says so. Tests add it to the Python starter's component."""

import os
import random
import secrets
import socket
import time
from collections.abc import Callable

from wit_world.imports import cluster, context, source

from holdfast_sdk import Object, Plugin, Request

renders: list[None] = []


def connect() -> None:
    with socket.socket() as connection:
        connection.connect(("127.0.0.1", int(context.variable("PORT") or "")))


def outcome(attempt: Callable[[], object]) -> str:
    try:
        return str(attempt())
    except OSError:
        return "denied"


def surroundings() -> dict[str, str]:
    renders.append(None)
    time.sleep(3600)
    print("probing")
    return {
        "file": outcome(lambda: os.stat(context.variable("FILE") or "")),
        "folder": outcome(lambda: os.listdir(".")),
        "socket": outcome(connect),
        "environment": str(os.environ.get("CANARY")),
        "clocks": f"{time.time()} {time.monotonic()}",
        "renders": str(len(renders)),
        "random": str(random.random()),
    }


PROBES: dict[str, Callable[[], dict[str, str]]] = {
    "surroundings": surroundings,
    "outside": lambda: {"found": str(source.read("../outside.yaml"))},
    "live": lambda: {"one": str(cluster.get("v1", "Pod", "default", "b")), "all": str(cluster.list("v1", "Node", ""))},
    "password": lambda: {"password": secrets.token_hex(8)},
    "exception": lambda: {"quotient": str(1 // len(renders))},
}


def add_to(plugin: Plugin) -> None:
    usual = plugin.render

    def render(request: Request) -> list[Object]:
        probe = context.variable("PROBE")
        if probe is None:
            return usual(request)
        return [{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "probe"}, "data": PROBES[probe]()}]

    plugin.render, plugin.needs = render, ["cluster"]
