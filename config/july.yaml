# OpenRAL's simulation stack of July 2026. Its kernel takes only a manifest of capsules.
sensor:
  width: 512
  height: 512
  stride: 4
  sees_decoration: true
  sees_through_robot: false
map:
  resolution_m: 0.05
  max_range_m: 4.0
  hit: 0.7
  miss: 0.4
  clamp_min: 0.12
  clamp_max: 0.97
  occupied_above: 0.5
bridge:
  rule: centre
  origin_m: [-1.0, -1.0, -0.5]
  size: [40, 40, 40]
kernel:
  version: july-2026
  margin_m: 0.02
  max_cells: 262144
