# OpenRAL's safety kernel at 3e5fc97d: what differs from the newest version.

checks: [self, world]
has_boxes: false
cell_shape: ball
names: first
first_step_growths: 1
