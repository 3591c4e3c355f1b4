"""Small scenes in which to plant a defect of known size."""

from itertools import product

FLOOR = '<geom name="floor" type="plane" size="1 1 0.1"/>'
VISUAL = 'contype="0" conaffinity="0" group="2"'


def scene(world, extra=""):
    return f'<mujoco><compiler angle="radian"/>{extra}<worldbody>{world}</worldbody></mujoco>'


def loose(name, pos, geoms=None, attributes=""):
    """A free body; by default a 40 mm cube of 64 g."""
    geoms = geoms or f'<geom name="{name}_g" type="box" size="0.02 0.02 0.02" {attributes}/>'
    return f'<body name="{name}" pos="{pos}"><freejoint/>{geoms}</body>'


def arm(world="", *, start="1", actuator=None, axis="0 0 1", base="", key="", joint=""):
    """A 1 kg rod, 0.4 m long and 10 mm in radius, that lies along +x at `qpos0`, 30 mm up."""
    actuator = actuator or '<position name="servo" joint="swing" kp="200" kv="8"/>'
    robot = f"""<body name="base" pos="0 0 0.03">{base}<body name="hub"><body name="rod">
      <joint name="swing" axis="{axis}" armature="0.05" {joint}/>
      <geom name="rod_g" type="capsule" fromto="0 0 0 0.4 0 0" size="0.01" mass="1"/>
    </body></body></body>"""
    options = '<option integrator="implicitfast"><flag filterparent="disable"/></option>'
    keyframe = f'<keyframe><key name="reset" qpos="{start}" {key}/></keyframe>'
    return scene(robot + world, f"{options}<actuator>{actuator}</actuator>{keyframe}")


def box_mesh(name, x, y, z):
    """By its half-extents."""
    corners = " ".join(f"{a * x} {b * y} {c * z}" for a, b, c in product((-1, 1), repeat=3))
    return f'<mesh name="{name}" vertex="{corners}"/>'


def found(result, kind):
    """The one finding of that kind, alone or under its cause."""
    matches = [finding for finding in every_finding(result) if finding.kind == kind]
    assert len(matches) == 1, result.findings
    assert result.passed is False
    assert matches[0].advice
    return matches[0]


def kinds(result):
    return {finding.kind for finding in every_finding(result)}


def every_finding(result):
    return [each for finding in result.findings for each in (finding, *finding.related)]
