# A Franka Panda on an Omron base, as RoboCasa simulates it.
# The figures are those of OpenRAL's panda_mobile manifest (Apache-2.0), whose format this follows.
name: panda_mobile
base_frame: base_link
base_joints: [base_x, base_y, base_yaw]

# Quarter turns are 1.5708, as in the kernel.
joints:
  - name: base_x
    role: base
    sim_joint_name: mobilebase0_joint_mobile_forward
    joint_type: prismatic
    parent_link: world
    child_link: base_x_link
    position_limits: [-10.0, 10.0]
  - name: base_y
    role: base
    sim_joint_name: mobilebase0_joint_mobile_side
    joint_type: prismatic
    parent_link: base_x_link
    child_link: base_y_link
    position_limits: [-10.0, 10.0]
  - name: base_yaw
    role: base
    sim_joint_name: mobilebase0_joint_mobile_yaw
    joint_type: revolute
    parent_link: base_y_link
    child_link: base_link
    position_limits: [-3.14159, 3.14159]
  - name: panda_joint1
    role: arm
    sim_joint_name: robot0_joint1
    joint_type: revolute
    parent_link: base_link
    child_link: panda_link1
    origin_xyz: [0.0, 0.0, 0.333]
    position_limits: [-2.8973, 2.8973]
  - name: panda_joint2
    role: arm
    sim_joint_name: robot0_joint2
    joint_type: revolute
    parent_link: panda_link1
    child_link: panda_link2
    origin_rpy: [-1.5708, 0.0, 0.0]
    position_limits: [-1.7628, 1.7628]
  - name: panda_joint3
    role: arm
    sim_joint_name: robot0_joint3
    joint_type: revolute
    parent_link: panda_link2
    child_link: panda_link3
    origin_xyz: [0.0, -0.316, 0.0]
    origin_rpy: [1.5708, 0.0, 0.0]
    position_limits: [-2.8973, 2.8973]
  - name: panda_joint4
    role: arm
    sim_joint_name: robot0_joint4
    joint_type: revolute
    parent_link: panda_link3
    child_link: panda_link4
    origin_xyz: [0.0825, 0.0, 0.0]
    origin_rpy: [1.5708, 0.0, 0.0]
    position_limits: [-3.0718, -0.0698]
  - name: panda_joint5
    role: arm
    sim_joint_name: robot0_joint5
    joint_type: revolute
    parent_link: panda_link4
    child_link: panda_link5
    origin_xyz: [-0.0825, 0.384, 0.0]
    origin_rpy: [-1.5708, 0.0, 0.0]
    position_limits: [-2.8973, 2.8973]
  - name: panda_joint6
    role: arm
    sim_joint_name: robot0_joint6
    joint_type: revolute
    parent_link: panda_link5
    child_link: panda_link6
    origin_rpy: [1.5708, 0.0, 0.0]
    position_limits: [-0.0175, 3.7525]
  - name: panda_joint7
    role: arm
    sim_joint_name: robot0_joint7
    joint_type: revolute
    parent_link: panda_link6
    child_link: panda_link7
    origin_xyz: [0.088, 0.0, 0.0]
    origin_rpy: [1.5708, 0.0, 0.0]
    position_limits: [-2.8973, 2.8973]
  - name: panda_gripper
    role: gripper
    sim_joint_name: gripper0_right_finger_joint1
    joint_type: prismatic
    parent_link: panda_link7
    child_link: panda_finger_pair
    origin_xyz: [0.0, 0.0, 0.107]
    position_limits: [0.0, 1.0]

collision_geometry:
  - link_name: panda_link1
    shape: {shape: box, half_extents_m: [0.0552, 0.0724, 0.141]}
    origin_xyz_rpy: [0.0, -0.0267, -0.0731, 0.3834, 0.0001, -0.0004]
  - link_name: panda_link2
    shape: {shape: box, half_extents_m: [0.0552, 0.0719, 0.1407]}
    origin_xyz_rpy: [-0.0001, -0.0751, 0.0298, 1.9168, 0.0, -0.0002]
  - link_name: panda_link3
    shape: {shape: box, half_extents_m: [0.0655, 0.0673, 0.1264]}
    origin_xyz_rpy: [0.0401, 0.0213, -0.0444, 0.6264, -0.6489, 2.7888]
  - link_name: panda_link4
    shape: {shape: box, half_extents_m: [0.0658, 0.0684, 0.1272]}
    origin_xyz_rpy: [-0.0423, 0.0457, 0.021, 1.1575, 0.3623, 0.6286]
  - link_name: panda_link5
    shape: {shape: box, half_extents_m: [0.0552, 0.0672, 0.1705]}
    origin_xyz_rpy: [0.0003, 0.0416, -0.109, -0.272, 0.0021, 0.0011]
  - link_name: panda_link6
    shape: {shape: box, half_extents_m: [0.0467, 0.0706, 0.0921]}
    origin_xyz_rpy: [0.0424, 0.0082, 0.0083, -3.0616, -1.4278, 0.0485]
  - link_name: panda_link7
    shape: {shape: box, half_extents_m: [0.0295, 0.044, 0.0711]}
    origin_xyz_rpy: [0.0123, 0.0123, 0.08, 3.138, -1.5171, -2.352]

sensors:
  - name: front_depth
    modality: depth
    frame_id: front_depth_optical_frame
    rate_hz: 5.0
    intrinsics: {width: 256, height: 256, fx: 256.0, fy: 256.0, cx: 128.0, cy: 128.0}
    range_min_m: 0.3
    range_max_m: 5.0
    metadata: {mjcf_camera: robot0_agentview_left}

# Not in OpenRAL's format: how the robot is named in a MuJoCo scene.
simulation:
  base_body: mobilebase0_support
  body_prefixes: [robot0, mobilebase0, gripper0]
  unchecked_parts:
    column:
      bodies: [mobilebase0_fixed_support, mobilebase0_support]
    chassis:
      bodies: [mobilebase0_wheeled_base]
      stands_on_floor: true
    hand:
      bodies: [gripper0_right_right_gripper]
    fingers:
      bodies:
        - gripper0_right_leftfinger
        - gripper0_right_finger_joint1_tip
        - gripper0_right_rightfinger
        - gripper0_right_finger_joint2_tip
