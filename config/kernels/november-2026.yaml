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
# A reset is refused for this long after a stop.
cooldown_s: 0.5

# A set of carried objects that is over one of these caps makes the kernel drop every action.
max_objects: 8
max_primitives: 16
max_touch_links: 32
max_patch_radius_m: 0.5
max_support_penetration_m: 0.01
# A cell may stand this much higher than a support explains, and still be exempt.
support_tolerance_m: 0.001
# A larger place region is ignored.
max_region_half_extent_m: 1.5
max_region_volume_m3: 8.0
# In a place region, a carried object's margin falls by the lesser of these.
allowance_cells: 1.5
max_allowance_m: 0.04
# A trip there by less than the lesser of these only drops the action, until this many come in a row.
advisory_cells: 0.2
max_advisory_m: 0.005
advisories_to_latch: 4
# Moving the base by this much, in metres or radians, ends a declaration.
max_base_motion: 0.02
