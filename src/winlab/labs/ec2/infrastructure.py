"""The lab's lasting parts, as Terraform recorded them in the parameter store."""

import json
from dataclasses import dataclass, fields

from winlab.errors import LabError
from winlab.labs.ec2.aws import Aws
from winlab.labs.ec2.refusals import AwsError

FORMAT = 1


@dataclass(frozen=True)
class Infrastructure:
    subnets: dict[str, str]  # id -> zone
    security_group: str
    instance_profile: str
    launch_templates: dict[str, str]  # cpu or gpu -> id
    bucket: str
    controllers: list[str]


def find_infrastructure(aws: Aws, lab: str) -> Infrastructure | None:
    try:
        parameter = aws.call("ssm:GetParameter", Name=f"/winlab/{lab}/lab")
    except AwsError as error:
        if error.code == "ParameterNotFound":
            return None
        raise
    stored = json.loads(parameter["Parameter"]["Value"])
    if stored["format"] != FORMAT:
        raise LabError(f'the lab "{lab}" was set up by a newer winlab', "Upgrade winlab.")
    return Infrastructure(**{field.name: stored[field.name] for field in fields(Infrastructure)})
