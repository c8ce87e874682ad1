"""S3 and its likes. pyarrow, delta-rs and Spark each have a client, and all follow the AWS environment variables."""

import os

from pyarrow import fs

SCHEMES = ("s3", "s3a")
_PLACE = ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_REGION", "AWS_DEFAULT_REGION", "AWS_EC2_METADATA_DISABLED")
_SECRETS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")


def _endpoint() -> str | None:
    return os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")


def _region() -> str | None:
    """A server of one's own needs some region too, or each client asks Amazon for it."""
    return os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION") or (_endpoint() and "us-east-1")


def environment(with_secrets: bool) -> dict[str, str]:
    """What another process needs to reach the same server."""
    return {name: os.environ[name] for name in _PLACE + _SECRETS * with_secrets if name in os.environ}


def filesystem(bucket: str) -> fs.FileSystem:
    if endpoint := _endpoint():
        return fs.S3FileSystem(endpoint_override=endpoint, region=_region())
    return fs.S3FileSystem(region=fs.resolve_s3_region(bucket))


def delta_options() -> dict[str, str]:
    if not (endpoint := _endpoint()):
        return {}
    is_plain = str(endpoint.startswith("http://")).lower()
    return {"AWS_ENDPOINT_URL": endpoint, "AWS_REGION": _region() or "", "AWS_ALLOW_HTTP": is_plain}


def spark_conf() -> dict[str, str]:
    keys = {"endpoint": _endpoint(), "endpoint.region": _region(), "path.style.access": _endpoint() and "true"}
    return {f"spark.hadoop.fs.s3a.{key}": value for key, value in keys.items() if value}
