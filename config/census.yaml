# OpenRAL's simulation stack of August 2026, on which the published census was taken.
sensor:
  # The manifest's intrinsics are rescaled to this image.
  width: 512
  height: 512
  stride: 4
  sees_decoration: true
map:
  resolution_m: 0.025
  max_range_m: 4.0
  hit: 0.7
  miss: 0.4
  clamp_min: 0.12
  clamp_max: 0.85
  # OpenRAL asks for 0.8, but octomap_server 2.1.0 has no such parameter.
  occupied_above: 0.5
bridge:
  rule: overlap
  origin_m: [-0.8, -0.8, -0.3]
  size: [64, 64, 64]
kernel:
  margin_m: 0.0
