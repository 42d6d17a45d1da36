"""Run with `PYTHONPATH=holdfast/python python -m unittest`."""

import unittest

from holdfast_sdk import Request
from plugin import render


class MirrorTest(unittest.TestCase):
    def test_an_image_is_pulled_through_the_mirror(self) -> None:
        pod = {"apiVersion": "v1", "kind": "Pod", "spec": {"containers": [{"image": "nginx"}]}}
        [rendered] = render(Request(params={"registry": "mirror.test"}, input=[pod]))
        self.assertEqual(rendered["spec"]["containers"], [{"image": "mirror.test/nginx"}])
