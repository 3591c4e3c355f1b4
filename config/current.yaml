# OpenRAL's simulation stack of October 2026.
sensor:
  width: 512
  height: 512
  stride: 4
  sees_decoration: false
map:
  resolution_m: 0.015
  # Twice the grid's radius.
  max_range_m: 2.1
  hit: 0.7
  miss: 0.4
  clamp_min: 0.12
  clamp_max: 0.85
  # OpenRAL asks for 0.8 and a speckle filter; octomap_server 2.1.0 applies neither.
  occupied_above: 0.5
  filter_speckles: false
  frames: 1
  # OpenRAL may clip clouds to the arm's reach box, unshifted in odom; that is unconfirmed.
  clip_m: null
bridge:
  rule: lattice
  centre_m: [0.0, 0.0, 0.5]
  radius_m: 1.05
kernel:
  margin_m: 0.0
  tight_geometry: true
  # 141 cubed.
  max_cells: 2803221
