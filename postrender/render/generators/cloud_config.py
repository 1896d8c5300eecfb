"""Generates the Cinder driver's cloud.conf, from a file or from clouds.yaml.

The generated text is frozen, because it is an input of the config hash.
"""

from base64 import b64encode
from collections.abc import Iterator

from postrender.config.sections.openstack import CloudConfigSection, CloudsFileSource, FileReference
from postrender.config.sections.providers import Providers
from postrender.kubernetes.generated import GeneratedObject
from postrender.kubernetes.sources import ConfigSource
from postrender.render.generators.driver_classes import generate_driver_classes
from postrender.system.diagnostics import Diagnostic
from postrender.yaml_io.data import drop_empty_values
lazy from postrender.render.generators.clouds_yaml import Cloud, TextField, get_text
lazy from postrender.render.generators.product import Product

FILE_NAME = "cloud.conf"

_GCFG_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t"})


class CloudConfig:
    """The text of cloud.conf, and the Secret from which the driver reads it."""

    def __init__(self, section: CloudConfigSection, providers: Providers) -> None:
        self.diagnostics: list[Diagnostic] = []
        source = section.source
        if isinstance(source, FileReference):
            self.text = _read_cloud_conf(source)
        else:
            ignores_zone = self._should_ignore_volume_zone(source, providers)
            self.text = _format_cloud_conf(source, ignores_volume_zone=ignores_zone)
        self.creates_secret = section.creates_secret
        content = {FILE_NAME: self.text.encode()}
        self.secret = ConfigSource("Secret", section.secret_name, "", content)

    def _should_ignore_volume_zone(self, source: CloudsFileSource, providers: Providers) -> bool:
        """Return `ignoreVolumeAZ`, which defaults to whether any class sets a zone.

        A class sets one on a cloud whose volume zones are named differently from its node zones.
        """
        if source.ignores_volume_zone is not None:
            return source.ignores_volume_zone
        sets_zone = [
            "availability" in storage_class.parameters
            for storage_class in generate_driver_classes("openstack", providers)
        ]
        if any(sets_zone) and not all(sets_zone):
            message = (
                f"{source.ignore_volume_zone_key.location}: defaults to true, as a StorageClass "
                "sets a zone; a pod may then be scheduled outside the zone of a volume of another "
                "StorageClass. Set it to true or false"
            )
            self.diagnostics.append(Diagnostic(message, is_warning=True))
        return any(sets_zone) or bool(
            providers.openstack and providers.openstack.has_availability_zone
        )


def generate_cloud_config(section: CloudConfigSection, providers: Providers) -> Iterator[Product]:
    """Yield the config source to hash and, if `section` asks for it, the Secret itself.

    The StorageClasses in `providers` determine the default of `ignoreVolumeAZ`.
    """
    cloud_config = CloudConfig(section, providers)
    yield cloud_config.secret
    yield from cloud_config.diagnostics
    if section.creates_secret:
        data = {FILE_NAME: b64encode(cloud_config.text.encode()).decode()}
        yield GeneratedObject("v1", "Secret", section.secret_name, {"type": "Opaque", "data": data})


def _read_cloud_conf(file: FileReference) -> str:
    try:
        text = file.read().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise file.make_error("is not UTF-8 text; save it as UTF-8") from None
    if not text.strip():
        raise file.make_error("names an empty file")
    # A checkout with CRLF line endings must not change the hash and restart the driver.
    return text.replace("\r\n", "\n")


def _format_cloud_conf(source: CloudsFileSource, *, ignores_volume_zone: bool) -> str:
    cloud = Cloud(source)
    interface = cloud.get_interface()
    sections = {
        "Global": {
            **{key: _quote_value(field) for key, field in cloud.get_credentials().items()},
            "region": _quote_value(cloud.region),
            "os-endpoint-type": interface and f'"{interface}"',
            "ca-file": _quote_value(source.ca_file) or _quote_value(cloud.get_field("cacert")),
            **{key: _quote_value(field) for key, field in cloud.get_client_certificate().items()},
            "tls-insecure": "" if cloud.get_field("verify").as_bool(True) else '"true"',
        },
        "LoadBalancer": {"floating-network-id": _quote_value(source.external_network_id)},
        "BlockStorage": {"ignore-volume-az": "true" if ignores_volume_zone else ""},
    }
    return "\n".join(
        f"[{title}]\n" + "".join(f"{key} = {value}\n" for key, value in nonempty_entries.items())
        for title, entries in sections.items()
        if (nonempty_entries := drop_empty_values(entries))
    )


def _quote_value(field: TextField) -> str:
    """Quote `field` for gcfg, the driver's parser, where a bare `#` or `;` starts a comment."""
    text = get_text(field).translate(_GCFG_ESCAPES)
    if "\r" in text or "\0" in text:
        raise field.make_error("contains a control character that cloud.conf cannot represent")
    return f'"{text}"' if text else ""
