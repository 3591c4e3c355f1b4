# What the nodes' parameters and the launch arguments mean. Their defaults are in nodes.yaml.
# This is data because the launch files cannot import the package.
parameters:
  mode: Take a census, or watch a running deployment.
  scene: >-
    Scene files, indexes, folders or built-in kitchens; a launch argument has commas between
    several. Empty: all built-in kitchens for a census, none for the monitor.
  layouts: "Only these layouts, as in 1-10,30,47. Empty: all."
  seeds: "Only these seeds; a scene YAML is built once with each. Empty: all, or the YAML's."
  keyframe: "The start state, by name or number, or all. Empty: reset, home or the first."
  states: "Many states of the model: .npy rows of qpos, or an .npz. Row n is layout n + 1."
  assets: >-
    Folders with the meshes that a model names by other paths; a launch argument has commas between
    several.
  root: "The robot's base body, for robot:=auto. Empty: found by its actuators."
  camera: "The scene's camera, for a manifest with no depth sensor. Empty: the first fixed one."
  robot: >-
    An OpenRAL robot manifest or, for a census, auto to derive one. Beside a kernel's parameters it
    gives only meshes, cameras and other names for joints. Empty: panda_mobile, or the kernel's own.
  profile: "A profile's name or file. Empty: current for a census, the deployment's for the monitor."
  kernel_params: >-
    A `ros2 param dump` of the kernel, and of its bridge and server. Empty: none for a census, and
    the running kernel's own for the monitor.
  set: >-
    Overrides of the profile's keys, as in map.resolution_m=0.01; a launch argument has commas between
    several.
  out: "The run's folder. Empty: one in census-runs/."
  overwrite: Replace the run in the folder instead of resuming it.
  timeout_s: The longest wait for a layout or a gate's verdict, in wall seconds.
  keep_alive: Stay up after the last layout, for RViz, until Ctrl-C.
  odom_frame: "The scene's fixed frame. Empty: the one that the deployment maps in, or odom."
  once: End the monitor at its first verdict, as a gate.
  map_topic: "The monitor's map: OccupancyVoxels, an Octomap, a PointCloud2 or a depth Image."
  camera_info_topic: "For a depth image. Empty: camera_info beside it."
  joint_topic: >-
    The monitor's joint states. Empty: the topic that the kernel reads, else the HAL's own
    ~/joint_states, else /joint_states.
  folder_limit_mb: >-
    Beyond this size of its folder, the monitor saves only stops and start records, not the grids
    of clear starts.
  use_sim_time: Make the monitor insist on /clock; it follows one in any case.
  run_id: Nodes answer only resets that carry their own run_id.
  cloud_topic: Where the depth sensor's cloud is published.
  voxels_topic: Where OccupancyVoxels is published, if openral_msgs is installed.
launch_only:
  robot_yaml: OpenRAL's name for robot, which is used if that is empty.
  namespace: The namespace of the nodes, and of all that they publish.
  params_file: A ROS parameter file. It overrides the defaults, and arguments override it.
  discovery_range: >-
    How far a census's simulated robot can be heard. Empty: LOCALHOST, unless you have set
    ROS_AUTOMATIC_DISCOVERY_RANGE to other than the SUBNET that ROS's setup.bash exports.
choices:
  mode: [census, monitor]
  discovery_range: ["", LOCALHOST, SUBNET, SYSTEM_DEFAULT]
not_launch_arguments: [run_id, cloud_topic, voxels_topic]
census_only: [mode, seeds, root, keep_alive, discovery_range]
monitor_only: [once, map_topic, camera_info_topic, joint_topic, folder_limit_mb]
