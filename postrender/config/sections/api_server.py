"""The `apiServer` section."""

import ipaddress

from postrender.config.sections.base import Located
from postrender.config.setting import Setting
from postrender.yaml_io.fields import Field


class ApiServerSection(Located):
    """The address and host name that kube-apiserver advertises. Each is empty if unset."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.address = parse_ip_address(setting["address"])
        self.hostname = setting["hostname"].as_str()
        self.is_optional = setting["optional"].as_bool()


def parse_ip_address(field: Field) -> str:
    """Return the text of `field`, which must be empty or an IP address that Go accepts."""
    if text := field.as_str():
        try:
            # Python accepts an IPv6 zone (`%eth0`) and Go does not, so make a zone invalid.
            ipaddress.ip_address(text.replace("%", "/"))
        except ValueError:
            raise field.make_error("must be an IP address; a name goes in `hostname`") from None
    return text
