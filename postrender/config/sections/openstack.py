"""The keys of the `openstack` section that configure the Cinder driver itself."""

from functools import cached_property

from postrender.config.sections.base import Located, LocatedString
from postrender.config.setting import Setting
lazy from postrender.config.sections.placement import Placement

_CLOUDS_FILE_KEYS = ("cloud", "region", "externalNetworkId", "caFile", "ignoreVolumeAZ")


class FileReference(Located):
    """A path that is relative to the config file that sets it."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.path = setting.as_str()

    def read(self) -> bytes:
        """Return the content of the file."""
        return self._setting.read_file()

    def read_optional(self, path: str) -> bytes:
        """Return the content of `path`, relative to the same config file; empty if it is absent."""
        return self._setting.read_file(path, optional=True)


class CloudsFileSource:
    """The keys that derive cloud.conf from one cloud of a clouds.yaml."""

    def __init__(self, setting: Setting) -> None:
        self.file = FileReference(setting["cloudsFile"])
        self.cloud = LocatedString(setting["cloud"])
        self.region = LocatedString(setting["region"])
        self.external_network_id = LocatedString(setting["externalNetworkId"])
        self.ca_file = LocatedString(setting["caFile"])
        ignore_zone = setting["ignoreVolumeAZ"]
        self.ignores_volume_zone = ignore_zone.as_bool() if ignore_zone.is_set else None
        self.ignore_volume_zone_key = Located(ignore_zone)


class CloudConfigSection:
    """`openstack.cloudConfig`."""

    def __init__(self, setting: Setting) -> None:
        self.source = _parse_source(setting)
        self.secret_name = setting["secretName"].or_default.as_str()
        self.creates_secret = setting["create"].or_default.as_bool()


class OpenStackSection:
    def __init__(self, setting: Setting) -> None:
        self._setting = setting
        self.has_availability_zone = setting["availabilityZone"].is_set
        cloud_config = setting["cloudConfig"]
        self.cloud_config = CloudConfigSection(cloud_config) if cloud_config.is_set else None

    @cached_property
    def controller(self) -> Placement:
        """The placement of the driver's controller, which only `values` uses."""
        return Placement(self._setting["controller"])


def _parse_source(setting: Setting) -> FileReference | CloudsFileSource:
    if setting["file"].is_set == setting["cloudsFile"].is_set:
        raise setting.make_error("requires either `file`, or `cloudsFile` and `cloud`")
    if setting["cloudsFile"].is_set:
        return CloudsFileSource(setting)
    for key in _CLOUDS_FILE_KEYS:
        if setting[key].is_set:
            raise setting[key].make_error("requires `cloudsFile`; it cannot be used with `file`")
    return FileReference(setting["file"])
