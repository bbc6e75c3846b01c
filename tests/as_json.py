"""Results as the server sends them."""

import dataclasses
import json


def as_json(results):
    return json.loads(json.dumps([dataclasses.asdict(result) for result in results]))
