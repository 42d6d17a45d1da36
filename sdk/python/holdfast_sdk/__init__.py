"""Write a Holdfast plugin: name a `Plugin` as `PLUGIN` in plugin.py.

Objects are plain dicts, lists and scalars. Those that the host gave also know their file and line.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

type Object = dict[str, Any]


class Located:
    """A value that was written in a file."""

    file: str | None = None
    line: int = 0


class Map(dict[str, Any], Located):
    """A dict from a file. Edit it in place to keep an object's origin."""


class Text(str, Located):
    """A string from a file."""

    is_plain: bool = False
    """It had no quotes, so a later stage may still make a number of it."""


class Fault(Exception):
    """Refuses the render, at the file and line of `at` if that is a map or a string from a file."""

    def __init__(self, message: str, at: object = None) -> None:
        super().__init__(message)
        self.at = at if isinstance(at, Located) else Located()


@dataclass
class Request:
    params: dict[str, Any]
    """Already checked against the plugin's schema."""
    input: list[Object] | None = None
    """The previous stage's objects. The first stage gets None."""
    path: str = ""
    """The Application's folder, from the repository's root."""
    read_folder: Callable[[], list[Object]] = list
    """Reads that folder as the `directory` plugin does."""

    def objects(self) -> list[Object]:
        """The previous stage's objects, or as a first stage the folder's."""
        return self.read_folder() if self.input is None else self.input


@dataclass
class Plugin:
    name: str
    version: str
    summary: str
    render: Callable[[Request], list[Object]]
    params_schema: dict[str, Any] = field(default_factory=lambda: {"additionalProperties": False})
    needs: Sequence[Literal["cluster", "secrets"]] = ()
    keeps_objects: bool = False
    """Promises one object for each one given, in order. The host checks."""


_TEMPLATE = ("spec", "template")
_POD_TEMPLATES: dict[tuple[str, str], tuple[str, ...]] = {
    ("", "Pod"): (),
    ("", "PodTemplate"): ("template",),
    ("", "ReplicationController"): _TEMPLATE,
    ("batch", "Job"): _TEMPLATE,
    ("batch", "CronJob"): ("spec", "jobTemplate", *_TEMPLATE),
    **{("apps", kind): _TEMPLATE for kind in ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet")},
}


def pod_spec(workload: Object) -> Object | None:
    """The spec of the pods that one of Kubernetes' own workloads makes."""
    path = _POD_TEMPLATES.get((workload["apiVersion"].rpartition("/")[0], workload["kind"]))
    if path is None:
        return None
    found: Any = workload
    for key in (*path, "spec"):
        found = found.get(key) if isinstance(found, dict) else None
    return found if isinstance(found, dict) else None


def containers(workload: Object) -> Iterator[Object]:
    """Every container, init containers included. An object that makes no pods has none."""
    spec = pod_spec(workload) or {}
    for key in ("initContainers", "containers"):
        yield from spec.get(key) or []
