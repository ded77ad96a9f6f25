"""The lab's images as AMIs: the stock ones, and those that Packer bakes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from botocore.session import Session

from winlab.catalog.catalog import Catalog
from winlab.channels.address import reach
from winlab.errors import LabError
from winlab.images.packer.build import Booted, build_with_packer
from winlab.images.site import Stage
from winlab.labs.ec2 import instances
from winlab.labs.ec2.account import Account
from winlab.labs.ec2.aws import Json, filters
from winlab.labs.ec2.bill import Bill
from winlab.labs.ec2.boot import user_data
from winlab.labs.ec2.bucket import link_to_copy
from winlab.labs.ec2.choice import disk_gib, fitting, offers
from winlab.labs.ec2.prices import InstanceType, Prices
from winlab.labs.ec2.refusals import AwsError
from winlab.labs.ec2.tags import EXPIRES, LAB, lease_tags, tags_of
from winlab.labs.upkeep import stamp
from winlab.machine.client import Machine
from winlab.machine.remote import remote_machine
from winlab.plan.cell import Needs

BAKE_LEASE = 6 * 3600  # nothing renews a machine of Packer's, so this must outlast any one layer


@dataclass(frozen=True)
class Ami:
    id: str
    disk_gib: int


class Amis:
    """A `Site`."""

    def __init__(self, account: Account, prices: Prices, catalog: Catalog, bill: Bill) -> None:
        self._account, self._prices, self._catalog, self._bill = account, prices, catalog, bill
        self._aws, self._settings = account.aws, account.settings
        self.name = "-".join(
            filter(None, ["ec2", self._settings.profile, self._aws.region, self._settings.name])
        )

    def stock(self, os: str) -> str:
        """AWS publishes a new one each month and hides the old ones, so this is asked in every run."""
        parameter = self._aws.call("ssm:GetParameter", Name=self._catalog.windows[os].ami_parameter)
        return str(parameter["Parameter"]["Value"])

    def describe(self, image: str) -> Ami:
        return Ami(image, max(disk["VolumeSize"] for disk in self._disks(image)))

    def _disks(self, image: str) -> list[Json]:
        found = self._aws.call("ec2:DescribeImages", settling={"InvalidAMIID.NotFound"}, ImageIds=[image])
        if not found["Images"]:
            raise LabError(f"the image {image} is gone from {self._aws.region}", "Run again to bake it anew.")
        return _disks_of(found["Images"][0])

    def mirror_of(self, url: str) -> str | None:
        return link_to_copy(self._aws, self._account.infrastructure().bucket, url)

    def build(self, stage: Stage) -> str:
        settings, infrastructure = self._settings, self._account.infrastructure()
        needs = Needs(runner="gpu" if stage.gpu else "cpu")
        types = fitting(needs, settings, self._prices, self._catalog)
        if not types:
            raise LabError(f"no type in `instance-types` can bake a {needs.runner} image", "Allow one.")
        parent = self.describe(stage.parent or self.stock(stage.os))
        disk = disk_gib(needs, settings, parent.disk_gib)
        public = settings.address == "public"
        row, subnet = self._first_on_offer(types, infrastructure.subnets)
        variables = {
            "parent": parent.id,
            "region": settings.region,
            "instance_type": row.name,
            "user_data": user_data(BAKE_LEASE),
            "subnet_id": subnet,
            "public_address": public,
            "security_group_id": infrastructure.security_group,
            "instance_profile": infrastructure.instance_profile,
            "disk_gb": disk,
            "tags": lease_tags(settings, stage.name, self._aws.clock.now() + BAKE_LEASE),
            "profile": settings.profile,
        }
        self._bill.start(stage.name, row.hour + self._prices.extras(disk, public))
        try:
            artifact = build_with_packer(
                "amazon-ebs", stage, variables=variables, connect=self._connect, env=self._environment()
            )
        except LabError as error:
            if "Timeout waiting for WinRM" in error.message:
                raise LabError(error.message, f"{instances.LET_IN} {error.fix}") from None
            raise
        finally:
            self._bill.stop(stage.name, self._aws.clock.now())
        return artifact.partition(":")[2]  # REGION:AMI

    def _environment(self) -> dict[str, str]:
        """boto3 prefers a named profile to keys in the environment; Packer's plugin before 1.8 does not."""
        name = self._settings.profile
        if not name or "credential_source" in Session(profile=name).get_scoped_config():
            return {}
        return dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"), "")

    def _first_on_offer(
        self, types: Sequence[InstanceType], subnets: Mapping[str, str]
    ) -> tuple[InstanceType, str]:
        """Packer has no fallbacks, and not every zone has every type."""
        offered = self._aws.every(
            "ec2:DescribeInstanceTypeOfferings",
            "InstanceTypeOfferings[].[InstanceType, Location]",
            LocationType="availability-zone",
            Filters=filters({"instance-type": [row.name for row in types]}),
        )
        for offer in offers(types, subnets, spot=False, interrupted=()):
            if [offer.type.name, offer.zone] in offered:
                return offer.type, offer.subnet
        raise LabError(
            f"no zone of this lab has {types[0].name}", "Choose other `instance-types` or `subnets`."
        )

    def _connect(self, booted: Booted) -> Machine:
        deadline = self._aws.clock.now() + instances.BOOT_PATIENCE
        while not (thumbprint := instances.pinned_thumbprint(self._aws, booted.id)):
            if self._aws.clock.now() > deadline:
                raise LabError(f"{booted.id} printed no certificate thumbprint on its console")
            self._aws.clock.sleep(instances.BOOT_POLL)
        return remote_machine(booted.id, reach(instances.login(booted.host, booted.password, thumbprint)))

    def keep(self, snapshot: str) -> None:
        """Until it is recorded, an image has its machine's expiry, so a bake cut short leaves nothing."""
        resources = [snapshot, *(disk["SnapshotId"] for disk in self._disks(snapshot))]
        self._aws.call("ec2:DeleteTags", Resources=resources, Tags=[{"Key": EXPIRES}])

    def has(self, snapshot: str) -> bool:
        found = [image for image in self._own(snapshot) if image["State"] == "available"]
        if found and EXPIRES in tags_of(found[0]):  # its bake ended between the record and `keep`
            self.keep(snapshot)
        return bool(found)

    def remove(self, snapshot: str) -> None:
        for image in self._own(snapshot):
            disks = [disk["SnapshotId"] for disk in _disks_of(image)]
            # Should this be cut short once the image is gone, the reaper finds its snapshots by this.
            now = stamp(self._aws.clock.now())
            self._aws.call("ec2:CreateTags", Resources=disks, Tags=[{"Key": EXPIRES, "Value": now}])
            self._delete("ec2:DeregisterImage", ImageId=snapshot)
            for disk in disks:
                self._delete("ec2:DeleteSnapshot", SnapshotId=disk)

    def _own(self, image: str) -> list[Json]:
        wanted = filters({"image-id": [image], f"tag:{LAB}": [self._settings.name]})
        return self._aws.every("ec2:DescribeImages", "Images", Owners=["self"], Filters=wanted)

    def _delete(self, action: str, **request: Any) -> None:
        try:
            self._aws.call(action, settling={"InvalidSnapshot.InUse"}, **request)
        except AwsError as error:
            if not error.code.endswith(("NotFound", "InvalidAMIID.Unavailable")):
                raise


def _disks_of(image: Json) -> list[Json]:
    return [mapping["Ebs"] for mapping in image["BlockDeviceMappings"] if "Ebs" in mapping]
