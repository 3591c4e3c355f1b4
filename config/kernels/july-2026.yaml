# OpenRAL's safety kernel at 3e5fc97d: what differs from the newest version.

checks: [self, world]
has_boxes: false
cell_shape: ball
names: first
first_step_growths: 1
checks_slots_as_sent: false
# Its bridge repeats the last octree for ever, and the grid does not say how old that is.
source_deadline_s: null
