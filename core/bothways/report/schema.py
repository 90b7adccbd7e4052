"""Prints the JSON Schema of `bias_report.json`: python -m bothways.report.schema"""

import json

from pydantic.json_schema import GenerateJsonSchema

from bothways.report.model import Report


def report_schema() -> str:
    schema = {"$schema": GenerateJsonSchema.schema_dialect, **Report.model_json_schema(mode="serialization")}
    return json.dumps(schema, indent=2)


if __name__ == "__main__":
    print(report_schema())
