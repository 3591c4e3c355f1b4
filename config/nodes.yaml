# Parameters of the census graph. Each node reads its defaults from here; launch arguments,
# `graph` flags and --ros-args override them.
# `ros2 param describe NODE NAME` explains each one.
/**:
  ros__parameters:
    robot: ""
    profile: "census"
    out: ""
    run_id: ""
    timeout_s: 120.0
    odom_frame: "odom"
    cloud_topic: "/openral/cameras/front_depth/points"
mapper:
  ros__parameters:
    voxels_topic: "/openral/world_voxels"
stop_record:
  ros__parameters:
    scene: [""]
    layouts: ""
    seeds: ""
    overwrite: false
    keep_alive: false
