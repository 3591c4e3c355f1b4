"""Compiles a model that MuJoCo refuses for something that depth and contact do not need."""

import re
from pathlib import PurePath
from xml.etree import ElementTree

import mujoco

from openral_census.base.errors import CensusError, NotApplicableError

# A custom text in the compiled model, so that it is still there in a copy or a saved `.mjb`.
_MARK = "openral_census_geometry_only"
_OF_A_MESH = re.compile(r"mesh (?:volume|inertia).*Element name '(.*)', id ", re.DOTALL)
_IS_FLAT = "mesh volume is too small"
_IS_ON_THE_GEOM = "inertia should be specified in the mesh asset"
_LEAST_MASS_KG, _LEAST_INERTIA_KG_M2 = 1e-3, 1e-6
# What earlier versions of MuJoCo wrote, and today's refuse. None of it shapes or places a geom.
_RETIRED = {
    "compiler": ("convexhull", "exactmeshinertia"),
    "option": ("apirate", "mpr_iterations", "mpr_tolerance"),
    "option/flag": ("sensornoise", "passive"),
}


def compile_mending(spec: mujoco.MjSpec) -> mujoco.MjModel:
    """Compile `spec`, first editing in it the looks and the inertias that MuJoCo refuses."""
    is_plain = False
    while True:
        try:
            return spec.compile()
        except ValueError as error:
            if _IS_ON_THE_GEOM in str(error) and _move_shell_inertia(spec):
                continue
            if _mend_mesh(spec, str(error)) or _mend_inertia(spec, str(error)):
                continue
            if is_plain:
                raise
            _make_plain(spec)
            is_plain = True


def without_unknown_parts(text: str) -> str | None:
    """Return MJCF without sensors, their plugins and retired settings, or None if it has none."""
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError:
        return None
    before = ElementTree.tostring(root, encoding="unicode")
    for path, names in _RETIRED.items():
        for element in root.iterfind(path):
            element.attrib = {key: value for key, value in element.items() if key not in names}
    for option in root.iterfind("option[@collision='all']"):
        del option.attrib["collision"]
    users = root.findall("sensor/plugin")
    plugins = {each.get("plugin") for each in users}
    instances = {each.get("instance") for each in users}
    for extension in root.iterfind("extension"):
        extension[:] = [
            plugin
            for plugin in extension
            if plugin.get("plugin") not in plugins
            and instances.isdisjoint(each.get("name", "") for each in plugin)
        ]
    root[:] = [section for section in root if section.tag != "sensor"]
    after = ElementTree.tostring(root, encoding="unicode")
    return None if after == before else after


def mark_as_geometry_only(spec: mujoco.MjSpec, error: str) -> None:
    if all(text.name != _MARK for text in spec.texts):
        cause = str(CensusError(error.partition("\n")[0].removeprefix("Error: ")))
        spec.add_text(name=_MARK, data=cause)


def why_geometry_only(model: mujoco.MjModel) -> str | None:
    """Return a sentence if the model's physics may not be as its author meant."""
    if (text := mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_TEXT, _MARK)) < 0:
        return None
    cause = model.text_data[model.text_adr[text] :].partition(b"\0")[0].decode()
    return f"only the model's geometry is as written, since MuJoCo refuses its physics: {cause}"


def require_true_physics(model: mujoco.MjModel) -> None:
    if reason := why_geometry_only(model):
        raise NotApplicableError(reason)


def _mend_mesh(spec: mujoco.MjSpec, error: str) -> bool:
    """Take a mesh's inertia from its surface, which moves its frame and none of its vertices."""
    named, shell = _OF_A_MESH.search(error), mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
    mesh = next((each for each in spec.meshes if named and _name_of(each) == named[1]), None)
    if mesh is None or mesh.inertia == shell:
        return False
    geoms = [geom for geom in spec.geoms if geom.meshname == _name_of(mesh)]
    # A primitive that is fitted to the mesh takes its size from that inertia.
    if any(geom.type != mujoco.mjtGeom.mjGEOM_MESH for geom in geoms):
        return False
    mesh.inertia = shell
    for geom in geoms:
        geom.density = 0.0
    # A flat mesh has no volume, so it truly weighs nothing unless it states a mass.
    if _IS_FLAT not in error:
        mark_as_geometry_only(spec, error)
    return True


def _move_shell_inertia(spec: mujoco.MjSpec) -> bool:
    """Move `shellinertia` from mesh geoms, where older models have it, to their meshes."""
    kinds, mesh_kind = mujoco.mjtGeomInertia, mujoco.mjtGeom.mjGEOM_MESH
    shells = [
        g for g in spec.geoms if g.type == mesh_kind and g.typeinertia == kinds.mjINERTIA_SHELL
    ]
    for geom in shells:
        geom.typeinertia = kinds.mjINERTIA_VOLUME
    for mesh in spec.meshes:
        if any(geom.meshname == _name_of(mesh) for geom in shells):
            mesh.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
    return bool(shells)


def _mend_inertia(spec: mujoco.MjSpec, error: str) -> bool:
    compiler = spec.compiler
    is_bounded = compiler.balanceinertia and compiler.boundmass and compiler.boundinertia
    if is_bounded or "inertia" not in error.partition("\n")[0]:
        return False
    compiler.balanceinertia = True
    compiler.boundmass = max(compiler.boundmass, _LEAST_MASS_KG)
    compiler.boundinertia = max(compiler.boundinertia, _LEAST_INERTIA_KG_M2)
    mark_as_geometry_only(spec, error)
    return True


def _make_plain(spec: mujoco.MjSpec) -> None:
    """Make textures plain and remove skins, so that their files are not needed."""
    for texture in spec.textures:
        texture.name = _name_of(texture)
        texture.file, texture.cubefiles, texture.content_type = "", [""] * 6, ""
        texture.builtin, texture.gridsize = mujoco.mjtBuiltin.mjBUILTIN_FLAT, [1, 1]
        texture.width = texture.height = 1
    for skin in spec.skins:
        # Our oldest MuJoCo has this method on the element, and newer ones on the spec.
        spec.delete(skin) if hasattr(spec, "delete") else skin.delete()


def _name_of(asset: mujoco.MjsMesh | mujoco.MjsTexture) -> str:
    return str(asset.name or PurePath(asset.file).stem)
