"""The keys of the `ceph` section that name Rook's objects."""

from postrender.config.setting import Setting


class CephSection:
    def __init__(self, setting: Setting) -> None:
        self.namespace = setting["namespace"].or_default.as_str()
        self.block_pool = setting["blockPool"].or_default.as_str()
        self.file_system = setting["fileSystem"].or_default.as_str()
