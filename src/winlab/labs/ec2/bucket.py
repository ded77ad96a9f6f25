"""The lab's bucket, which holds the user's own copies of installers."""

from urllib.parse import unquote, urlsplit

from winlab.errors import LabError
from winlab.labs.ec2.aws import Aws

LINK_SECONDS = 6 * 3600


def link_to_copy(aws: Aws, bucket: str, url: str) -> str | None:
    """A link that needs no credentials, if the bucket has that URL's file as installers/HOST/PATH."""
    parts = urlsplit(url)
    key = f"installers/{parts.hostname}{unquote(parts.path)}"
    if key not in aws.every("s3:ListObjectsV2", "Contents[].Key", Bucket=bucket, Prefix=key):
        return None
    request = {"Bucket": bucket, "Key": key}
    return str(aws.client("s3").generate_presigned_url("get_object", request, LINK_SECONDS))


def require_empty(aws: Aws, bucket: str) -> None:
    if found := aws.call("s3:ListObjectsV2", Bucket=bucket, MaxKeys=1).get("Contents"):
        raise LabError(
            f"the bucket {bucket} still holds files, such as {found[0]['Key']}",
            "Copy what you need, then delete them all with --force.",
        )
