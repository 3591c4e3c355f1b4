# Named poses that `sweep` checks, by the manifest's name: the arm's joints in manifest order.
panda_mobile:
  # Franka's ready pose: 0, -pi/4, 0, -3pi/4, 0, pi/2, pi/4.
  ready: [0.0, -0.785398163397, 0.0, -2.356194490192, 0.0, 1.570796326795, 0.785398163397]
