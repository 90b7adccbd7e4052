"""Prints the JSON Schema of `bias_report.json`: python -m bothways.report.schema"""

import json

from pydantic.json_schema import GenerateJsonSchema

from bothways.report.model import Report


def report_schema() -> str:
    definitions = Report.model_json_schema(mode="serialization")["$defs"]
    # A criterion's report is a report too. Its keys stand at the top, where a reader looks for them.
    top = definitions.pop("Report")
    schema = {"$schema": GenerateJsonSchema.schema_dialect, "$defs": definitions, **top}
    return json.dumps(schema, indent=2).replace('"#/$defs/Report"', '"#"')


if __name__ == "__main__":
    print(report_schema())
