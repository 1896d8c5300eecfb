"""Random charts, and random mutations of them."""

from dataclasses import replace

from tests.tools.data_safety.charts import BUILT_IN_KINDS, CUSTOM_KINDS, Chart, Component, Volume

_ROLES = ("db", "web", "queue", "cache")
_KIND_WEIGHTS = {"StatefulSet": 9, "Deployment": 5, "CronJob": 1, "Database": 2, "Monitor": 2}
_HOOK_EVENTS = ("pre-install", "pre-install,pre-upgrade", "post-upgrade,pre-rollback", "pre-delete")
_HOOK_DELETE_POLICIES = ("", "before-hook-creation", "hook-succeeded", "hook-failed")

# These mutations cannot lose data when the live objects match the previous chart.
HARMLESS_MUTATIONS = {"change_image", "scale_up", "change_mount_path", "expand_volume"}


def generate_chart(rng):
    """Return a chart of one or two components that `rng` chooses."""
    has_namespace = rng.random() < 0.12
    components = tuple(
        replace(_generate_component(role, rng), in_chart_namespace=has_namespace)
        for role in _ROLES[: rng.choice([1, 1, 2])]
    )
    return Chart(components, has_namespace, is_list=rng.random() < 0.12)


def mutate_chart(chart, rng):
    """Apply one to three mutations that `rng` chooses to `chart`. Return it and their names."""
    names, mutation_count = [], rng.choice([1, 1, 1, 2, 2, 3])
    while len(names) < mutation_count:
        weights = _CHART_MUTATIONS | _COMPONENT_MUTATIONS
        mutation = _choose_weighted(weights, rng) if chart.components else _add_component
        if mutation in _CHART_MUTATIONS:
            mutated = mutation(chart, rng)
        else:
            mutated = _mutate_one(chart, "components", mutation, rng)
        if mutated not in (None, chart) and all(map(_is_valid, mutated.components)):
            chart = mutated
            names.append(mutation.__name__.removeprefix("_"))
    return chart, names


def _choose_weighted(weights, rng):
    return rng.choices(list(weights), list(weights.values()))[0]


def _choose_hook(rng):
    return rng.choice(_HOOK_EVENTS), rng.choice(_HOOK_DELETE_POLICIES)


def _choose_source(kind, rng):
    weights = {"pvc": 5, "existing": 2, "emptyDir": 1}
    return _choose_weighted(weights | {"template": 14 if kind == "StatefulSet" else 0}, rng)


def _generate_volume(kind, role, suffix, rng):
    source = _choose_source(kind, rng)
    return Volume(
        source,
        f"{role}-{suffix}",
        f"/{role}/{suffix}",
        sub_path="v1" if rng.random() < 0.15 else "",
        keep=source == "pvc" and rng.random() < 0.35,
        hook=_choose_hook(rng) if source == "pvc" and rng.random() < 0.1 else None,
    )


def _generate_component(role, rng):
    kind = _choose_weighted(_KIND_WEIGHTS, rng)
    if kind in CUSTOM_KINDS:
        hook = _choose_hook(rng) if rng.random() < 0.2 else None
        return Component(role, kind, role, (Volume("template", "data", "/data"),), hook=hook)
    suffixes = ("data", "logs")[: rng.choice([1, 1, 1, 2])]
    volumes = tuple(_generate_volume(kind, role, suffix, rng) for suffix in suffixes)
    if kind != "StatefulSet":
        return Component(role, kind, role, volumes)
    return Component(
        role,
        kind,
        role,
        volumes,
        replicas=rng.choice([1, 2, 2, 3]),
        start_ordinal=rng.choice([0, 0, 0, 0, 1]),
        when_deleted=rng.choice(["Retain", "Delete"]),
        when_scaled=rng.choice(["Retain", "Retain", "Delete"]),
    )


def _is_valid(component):
    volumes = component.volumes
    has_template = any(volume.source == "template" for volume in volumes)
    if has_template and component.kind in ("Deployment", "CronJob"):
        return False
    return len({v.name for v in volumes}) == len({v.mount_path for v in volumes}) == len(volumes)


def _mutate_one(parent, field_name, mutation, rng):
    """Apply `mutation` to one item of `parent`'s tuple `field_name`, or return None."""
    items = list(getattr(parent, field_name))
    if not items:
        return None
    index = rng.randrange(len(items))
    items[index] = mutation(items[index], rng)
    return replace(parent, **{field_name: tuple(items)}) if items[index] else None


def _toggle_suffix(text, suffix):
    return text.removesuffix(suffix) if text.endswith(suffix) else text + suffix


_CHART_MUTATIONS, _COMPONENT_MUTATIONS = {}, {}  # the weight of each mutation


def _register_for_chart(weight):
    def register_mutation(mutation):
        _CHART_MUTATIONS[mutation] = weight
        return mutation

    return register_mutation


def _register_for_component(weight, kinds=BUILT_IN_KINDS + CUSTOM_KINDS):
    def register_mutation(mutation):
        def mutate_component(component, rng):
            return mutation(component, rng) if component.kind in kinds else None

        mutate_component.__name__ = mutation.__name__
        _COMPONENT_MUTATIONS[mutate_component] = weight

    return register_mutation


def _register_for_volume(weight, kinds=BUILT_IN_KINDS):
    def register_mutation(mutation):
        def mutate_volume(component, rng):
            return _mutate_one(component, "volumes", mutation, rng)

        mutate_volume.__name__ = mutation.__name__
        _register_for_component(weight, kinds)(mutate_volume)

    return register_mutation


@_register_for_chart(2)
def _add_component(chart, rng):
    roles = [role for role in _ROLES if all(role != item.role for item in chart.components)]
    if roles:
        component = _generate_component(rng.choice(roles), rng)
        return replace(chart, components=(*chart.components, component))
    return None


@_register_for_chart(1)
def _add_backup_job(chart, rng):
    """Add a CronJob that mounts a PVC of another component."""
    components = [item for item in chart.components if not item.in_chart_namespace]
    names = [*item.list_pvc_names(volume) for item in components for volume in item.volumes]
    if not names or any(item.role == "backup" for item in chart.components):
        return None
    volume = Volume("existing", rng.choice(names), "/backup/source")
    job = Component("backup", "CronJob", "backup", (volume,))
    return replace(chart, components=(*chart.components, job))


@_register_for_chart(4)
def _remove_component(chart, rng):
    # An empty chart tests nothing, so the only component is seldom removed.
    if len(chart.components) == 1 and rng.random() < 0.7:
        return None
    removed = rng.choice(chart.components)
    return replace(chart, components=tuple(item for item in chart.components if item != removed))


@_register_for_chart(2)
def _remove_namespace(chart, rng):
    return replace(chart, has_namespace=False)


@_register_for_chart(1)
def _toggle_keep_on_namespace(chart, rng):
    return replace(chart, keep_namespace=chart.has_namespace and not chart.keep_namespace)


@_register_for_chart(0.5)
def _move_to_other_namespace(chart, rng):
    def move_component(component, rng):
        return replace(component, in_chart_namespace=not component.in_chart_namespace)

    return _mutate_one(replace(chart, has_namespace=True), "components", move_component, rng)


@_register_for_chart(1.5)
def _toggle_owner_config_map(chart, rng):
    return replace(chart, has_owner_config_map=not chart.has_owner_config_map)


@_register_for_chart(1)
def _toggle_list(chart, rng):
    return replace(chart, is_list=not chart.is_list)


@_register_for_component(2)
def _change_image(component, rng):
    return replace(component, image_version=component.image_version + 1)


@_register_for_component(3)
def _rename_component(component, rng):
    return replace(component, name=_toggle_suffix(component.name, "-new"))


@_register_for_component(2, BUILT_IN_KINDS)
def _change_kind(component, rng):
    kind = rng.choice(BUILT_IN_KINDS)
    if kind == component.kind:
        return None
    volumes = tuple(
        replace(volume, source="pvc") if volume.source == "template" else volume
        for volume in component.volumes
    )
    return replace(component, kind=kind, volumes=volumes)


@_register_for_component(4, ("Deployment", "StatefulSet"))
def _change_selector(component, rng):
    return replace(component, selector_version=component.selector_version + 1)


@_register_for_component(3, ("Deployment", "StatefulSet"))
def _scale_up(component, rng):
    return replace(component, replicas=min(component.replicas + 1, 3))


@_register_for_component(4, ("Deployment", "StatefulSet"))
def _scale_down(component, rng):
    return replace(component, replicas=max(component.replicas - 1, 0))


@_register_for_component(2, ("StatefulSet",))
def _change_start_ordinal(component, rng):
    return replace(component, start_ordinal=rng.randrange(3))


@_register_for_component(4, ("StatefulSet",))
def _change_retention_policy(component, rng):
    when_deleted, when_scaled = rng.choices(["Retain", "Delete"], k=2)
    return replace(component, when_deleted=when_deleted, when_scaled=when_scaled)


@_register_for_component(1)
def _toggle_keep_on_component(component, rng):
    return replace(component, keep=not component.keep)


@_register_for_component(2, CUSTOM_KINDS)
def _toggle_hook_on_component(component, rng):
    return replace(component, hook=None if component.hook else _choose_hook(rng))


@_register_for_component(1, BUILT_IN_KINDS)
def _add_volume(component, rng):
    volume = _generate_volume(component.kind, component.role, rng.choice(["data", "logs"]), rng)
    return replace(component, volumes=(*component.volumes, volume))


@_register_for_component(1, BUILT_IN_KINDS)
def _remove_volume(component, rng):
    return replace(component, volumes=component.volumes[1:])


@_register_for_component(1, ("StatefulSet",))
def _replace_template_with_pvc_name(component, rng):
    """Replace a claim template with a reference to its first PVC."""

    def replace_source(volume, rng):
        names = component.list_pvc_names(volume)
        return replace(volume, source="existing", name=names[0]) if names else None

    return _mutate_one(component, "volumes", replace_source, rng)


@_register_for_volume(4)
def _change_source(volume, rng):
    return replace(volume, source=rng.choice(["pvc", "template", "existing", "emptyDir"]))


@_register_for_volume(4, ("Monitor",))
def _toggle_operator_storage(volume, rng):
    return replace(volume, source="emptyDir" if volume.source == "template" else "template")


@_register_for_volume(3, (*BUILT_IN_KINDS, "Monitor"))
def _rename_volume(volume, rng):
    return replace(volume, name=_toggle_suffix(volume.name, "-new"))


@_register_for_volume(2)
def _change_mount_path(volume, rng):
    return replace(volume, mount_path=_toggle_suffix(volume.mount_path, "-new"))


@_register_for_volume(2)
def _change_sub_path(volume, rng):
    return replace(volume, sub_path=rng.choice(["", "v1", "v2"]))


@_register_for_volume(3)
def _expand_volume(volume, rng):
    is_declared = volume.source in ("pvc", "template")
    return replace(volume, size_gib=volume.size_gib + 1) if is_declared else None


@_register_for_volume(3)
def _toggle_keep_on_pvc(volume, rng):
    return replace(volume, keep=not volume.keep) if volume.source == "pvc" else None


@_register_for_volume(2)
def _toggle_hook_on_pvc(volume, rng):
    hook = None if volume.hook else _choose_hook(rng)
    return replace(volume, hook=hook) if volume.source == "pvc" else None
