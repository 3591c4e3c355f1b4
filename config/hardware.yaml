# OpenRAL's settings for a real robot, of November 2026.
sensor:
  width: 512
  height: 512
  stride: 4
  # A real camera sees decoration, and nothing behind the robot.
  sees_decoration: true
  sees_through_robot: false
  self_filter_m: 0.02
map:
  resolution_m: 0.02
  hit: 0.7
  miss: 0.4
  clamp_min: 0.12
  clamp_max: 0.97
  # OpenRAL asks for 0.6 and a speckle filter; octomap_server 2.1.0 applies neither.
  occupied_above: 0.5
  filter_speckles: false
  frames: 1
bridge:
  # The ball, map.max_range_m and kernel.max_cells follow from the robot's reach, and so do
  # map.frame and map.clip_m for a fixed base.
  rule: lattice
kernel:
  margin_m: 0.02
  tight_geometry: true
  payload_deadline_s: 1.0
