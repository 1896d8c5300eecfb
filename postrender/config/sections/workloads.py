"""The `workloads` section, which gives the layout of custom workload kinds."""

from postrender.config.setting import Setting
from postrender.kubernetes.workloads import GroupKind, WorkloadLayout


def parse_workload_layouts(section: Setting) -> dict[GroupKind, WorkloadLayout]:
    """Return the layout of each kind in `section`. Entries for the same kind are combined."""
    layouts: dict[GroupKind, WorkloadLayout] = {}
    for entry in section.get_items():
        group_kind = entry["group"].as_str(), entry["kind"].as_str()
        layout = layouts.setdefault(group_kind, WorkloadLayout())
        paths_by_key = {
            "podTemplate": layout.pod_template_paths,
            "placement": layout.placement_paths,
            "claimTemplate": layout.claim_template_paths,
        }
        if not any(entry[key].is_set for key in paths_by_key):
            raise entry.make_error("needs `podTemplate`, `placement` or `claimTemplate`")
        for key, paths in paths_by_key.items():
            if entry[key].is_set:
                paths.append(entry[key].as_str())
    return layouts
