# OpenRAL's safety kernel at 483e9f56. A profile's `kernel` section can override any of these.

# For each configuration, the first check that trips ends it.
checks: [self, world, payload_world, payload_self, peers, payload_peers]
has_boxes: true
# What stands for an occupied cell: its cube, or the ball round that.
cell_shape: cube
# The pair that a stop names: the deepest, or the first that trips. Its figure is always the least.
names: deepest
# The hull tests of one check. Cells beyond them are left to the DOP and the box.
hull_calls: 32
# A Cartesian action is predicted by damped least squares, with margins that grow at each step.
margin_growth_m: 0.01
first_step_growths: 0
damping: 0.05
# An action for some of the joints, outside a group, is also checked with zeros for the rest.
checks_slots_as_sent: true
# A grid whose newest cloud is older than this makes the kernel drop actions.
source_deadline_s: 1.5
# A reset is refused for this long after a stop.
cooldown_s: 0.5

# A set of carried objects that is over one of these caps makes the kernel drop every action.
max_objects: 8
max_primitives: 16
max_touch_links: 32
max_patch_radius_m: 0.5
max_support_penetration_m: 0.01
# A carried object's hull is ignored if it has more.
max_hull_vertices: 320
# A cell may stand this much higher than a support explains, and still be exempt.
support_tolerance_m: 0.001
# A place region is ignored if it is over one of these, the last being the age of its measurement.
max_region_half_extent_m: 1.5
max_region_volume_m3: 8.0
max_place_shapes: 64
max_place_timeout_s: 600.0
place_region_age_s: 2.0
# In a place region, a carried object's margin falls by the lesser of these.
allowance_cells: 1.5
max_allowance_m: 0.04
# A trip there by less than the lesser of these only drops the action, until this many come in a row.
advisory_cells: 0.2
max_advisory_m: 0.005
advisories_to_latch: 4
# So is a grasp's region, or its workspace.
max_grasp_half_extent_m: 0.2
max_grasp_volume_m3: 0.03
max_grasp_timeout_s: 120.0
grasp_region_age_s: 2.0
max_workspace_half_extent_m: 0.5
max_workspace_volume_m3: 0.25
# The hand that let an object go may touch it until it is this far away, or for this long.
release_clear_m: 0.04
release_timeout_s: 3.0
# Moving the base by this much ends a declaration.
max_base_shift_m: 0.02
max_base_turn_rad: 0.02
