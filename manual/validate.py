"""validate.py SCHEMA PIPELINE...: prints each pipeline that an editor would mark as wrong."""
import json
import sys
from pathlib import Path

import jsonschema
import yaml

schema = json.loads(Path(sys.argv[1]).read_bytes())
jsonschema.Draft7Validator.check_schema(schema)
validator = jsonschema.Draft7Validator(schema)
for path in sys.argv[2:]:
    for error in validator.iter_errors(yaml.safe_load(Path(path).read_bytes())):
        print(f"{path}: {error.message}")
