"""Prints a config with about 1,000 tools whose words are not ours: the operations of AWS services, from botocore.

Each service is a component, which may be any WASI command.
"""

import html
import json
import re

from botocore import session, xform_name

SERVICES = [
    "acm",
    "cloudwatch",
    "dynamodb",
    "ecr",
    "iam",
    "kms",
    "lambda",
    "logs",
    "route53",
    "s3",
    "secretsmanager",
    "sns",
    "sqs",
    "sts",
]


def plain(documentation: str) -> str:
    without_asides = re.sub(r"<(important|note)>.*?</\1>", " ", documentation, flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", without_asides)).split())[:1000]


for service in SERVICES:
    model = session.get_session().get_service_model(service)
    for operation in map(model.operation_model, model.operation_names):
        parameters = list(operation.input_shape.members) if operation.input_shape else []
        print(f"[components.{service}.commands.{xform_name(operation.name)[: 63 - len(service)]}]")
        print("description =", json.dumps(plain(operation.documentation), ensure_ascii=False))
        print("args =", json.dumps([f"{{{name}}}" for name in parameters]))
        for name in parameters:
            print(f"params.{name}.optional = true")
