from holdfast_sdk import Fault, Object, Plugin, Request, containers


def render(request: Request) -> list[Object]:
    objects = request.objects()
    for workload in objects:
        for container in containers(workload):
            if "image" not in container:
                raise Fault("the container has no image", at=container)
            container["image"] = f"{request.params['registry']}/{container['image']}"
    return objects


PLUGIN = Plugin(
    name="PLUGIN-NAME",
    version="0.1.0",
    summary="Pulls every image through a mirror.",
    render=render,
    keeps_objects=True,
    params_schema={
        "type": "object",
        "properties": {"registry": {"type": "string", "description": "The registry to pull every image through."}},
        "required": ["registry"],
        "additionalProperties": False,
    },
)
