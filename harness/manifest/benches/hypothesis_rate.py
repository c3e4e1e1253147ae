"""Prints how many objects hypothesis-jsonschema generates from a schema in a second of CPU time."""

import json
import sys
import time
from pathlib import Path

from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis_jsonschema import from_schema

EXAMPLES = 200


def main() -> None:
    schema = json.loads(Path(sys.argv[1]).read_text())
    moments: list[float] = []

    @seed(1)
    @settings(
        max_examples=EXAMPLES,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(from_schema(schema))
    def generate(_value: object) -> None:
        moments.append(time.process_time())

    generate()
    # From the first object on, so that preparing the strategy is not counted.
    print((len(moments) - 1) / (moments[-1] - moments[0]))


if __name__ == "__main__":
    main()
