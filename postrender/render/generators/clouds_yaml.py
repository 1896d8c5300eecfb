"""Reads one cloud of a clouds.yaml, for the `[Global]` section of a cloud.conf."""

import os

from postrender.config.sections.base import LocatedString
from postrender.config.sections.openstack import CloudsFileSource
from postrender.errors import suggest_name
from postrender.yaml_io.fields import Field
from postrender.yaml_io.parser import load_tree

# A value from clouds.yaml or from the config. An error names its location, never its value.
type TextField = Field | LocatedString
# From a cloud.conf key to its keys under `auth` in clouds.yaml, in order of precedence.
type _KeyMap = dict[str, tuple[str, ...]]

_USER_KEYS: _KeyMap = {
    "user-id": ("user_id",),
    "username": ("username",),
    "user-domain-id": ("user_domain_id",),
    "user-domain-name": ("user_domain_name",),
    "domain-id": ("domain_id", "default_domain"),
    "domain-name": ("domain_name",),
}
_PASSWORD_KEYS: _KeyMap = {
    "password": ("password",),
    "tenant-id": ("project_id", "tenant_id"),
    "tenant-name": ("project_name", "tenant_name"),
    "tenant-domain-id": ("project_domain_id",),
    "tenant-domain-name": ("project_domain_name",),
    "trust-id": ("trust_id",),
}
_APPLICATION_AUTH_TYPE = "v3applicationcredential"
_PASSWORD_AUTH_TYPES = ("password", "v3password")
_INTERFACES = ("public", "internal", "admin")


class Cloud:
    """A cloud's entry in clouds.yaml, overridden by secure.yaml and then by its region's values."""

    def __init__(self, source: CloudsFileSource) -> None:
        self._layers = _load_layers(source)  # in order of precedence
        self.region = self._select_region(source.region)

    def get_field(self, *path: str) -> Field:
        """Return `path` from the first layer that sets it, or else its location in clouds.yaml."""
        fields = [layer.get_field(path) for layer in self._layers]
        return next((field for field in fields if field.value is not None), fields[-1])

    def get_credentials(self) -> dict[str, Field]:
        """Return the authentication fields, by cloud.conf key."""
        credentials = {"auth-url": self._require_auth_field("auth_url")}
        has_secret = self.get_field("auth", "application_credential_secret").as_str()
        auth_type_field = self.get_field("auth_type")
        auth_type = auth_type_field.as_str(_APPLICATION_AUTH_TYPE if has_secret else "password")
        if auth_type in _PASSWORD_AUTH_TYPES:
            self._require_auth_field("password")
            return credentials | self._get_user() | self._get_auth_fields(_PASSWORD_KEYS)
        if auth_type != _APPLICATION_AUTH_TYPE:
            raise auth_type_field.make_error(
                f"must be {_APPLICATION_AUTH_TYPE} or password; for other credentials, write a "
                "cloud.conf and name it in `file`"
            )
        return credentials | self._get_application_credential()

    def get_interface(self) -> str:
        """Return the endpoint type, such as `public`, or an empty string if it is unset."""
        field = self.get_field("interface")
        if not field.as_str():
            field = self.get_field("endpoint_type")
        interface = field.as_str().lower().removesuffix("url")
        if interface not in ("", *_INTERFACES):
            raise field.make_error(f"must be one of: {', '.join(_INTERFACES)}")
        return interface

    def get_client_certificate(self) -> dict[str, Field]:
        """Return the paths of the TLS client certificate and its key, by cloud.conf key."""
        certificate, key = self.get_field("cert"), self.get_field("key")
        if key.as_str() and not certificate.as_str():
            raise key.make_error("requires `cert`")
        # Without `key`, the file `cert` contains both. The driver requires a path for each.
        return {"cert-file": certificate, "key-file": key if key.as_str() else certificate}

    def _get_application_credential(self) -> dict[str, Field]:
        name = self.get_field("auth", "application_credential_name")
        id_key, secret_key = "application_credential_id", "application_credential_secret"
        if name.as_str() and not self.get_field("auth", id_key).as_str():
            identity = self._get_user() | {"application-credential-name": name}
        else:
            identity = {"application-credential-id": self._require_auth_field(id_key)}
        return identity | {"application-credential-secret": self._require_auth_field(secret_key)}

    def _get_user(self) -> dict[str, Field]:
        user = self._get_auth_fields(_USER_KEYS)
        # `default_domain` is only a fallback, and the driver rejects a domain ID with a name.
        if user["domain-name"].as_str():
            user["domain-id"] = self.get_field("auth", "domain_id")
        if not user["user-id"].as_str():
            self._require_auth_field("username")
        return user

    def _get_auth_fields(self, key_map: _KeyMap) -> dict[str, Field]:
        fields = {}
        for key, auth_keys in key_map.items():
            candidates = [self.get_field("auth", auth_key) for auth_key in auth_keys]
            fields[key] = next((field for field in candidates if field.as_str()), candidates[0])
        return fields

    def _require_auth_field(self, key: str) -> Field:
        field = self.get_field("auth", key)
        if field.as_str():
            return field
        if self.get_field("profile").as_str():
            raise field.make_error(
                "is missing; storagegen does not read `profile`, so copy the value from the profile"
            )
        raise field.make_error("is missing; set it there, or in a secure.yaml in that directory")

    def _select_region(self, requested: LocatedString) -> TextField:
        """Return the region to use, and add its `values` as the first layer."""
        entries = self.get_field("regions").get_items()
        fields = [entry["name"] if isinstance(entry.value, dict) else entry for entry in entries]
        names = [field.as_str() for field in fields]
        if requested.value and names and requested.value not in names:
            raise requested.make_error(
                f"is not a region of the cloud; {suggest_name(requested.value, names)}"
            )
        region: TextField = requested if requested.value else self.get_field("region_name")
        if not get_text(region) and len(names) > 1:
            raise requested.make_error(
                f"is required, as the cloud has several regions: {', '.join(names)}"
            )
        if not get_text(region) and fields:
            region = fields[0]
        for entry, name in zip(entries, names, strict=True):
            if name == get_text(region) and isinstance(entry.value, dict):
                self._layers.insert(0, entry["values"])
        return region


def get_text(field: TextField) -> str:
    """Return the value of `field`, or an empty string if it is unset."""
    return field.as_str() if isinstance(field, Field) else field.value


def _load_layers(source: CloudsFileSource) -> list[Field]:
    """Return the cloud's entries in secure.yaml, if that file exists, and in clouds.yaml."""
    file = source.file
    clouds = load_tree(file.read(), file.path)["clouds"]
    name, known_names = source.cloud.value, list(clouds.as_dict())
    if name not in known_names:
        raise source.cloud.make_error(
            f"must name a cloud in {file.path}; {suggest_name(name, known_names)}"
        )
    for file_name in ("secure.yaml", "secure.yml"):
        path = os.path.join(os.path.dirname(file.path), file_name)
        if content := file.read_optional(path):
            return [load_tree(content, path)["clouds"][name], clouds[name]]
    return [clouds[name]]
