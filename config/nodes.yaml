# Parameters of the census graph. Each node reads its defaults from here; launch arguments,
# a params_file, `graph` flags and --ros-args override them. descriptions.yaml explains each one.
# A topic with no leading slash follows the nodes' namespace.
/**:
  ros__parameters:
    mode: "census"
    robot: ""
    profile: "current"
    set: [""]
    camera: ""
    out: ""
    run_id: ""
    timeout_s: 120.0
    odom_frame: "odom"
    cloud_topic: "openral/cameras/front_depth/points"
mapper:
  ros__parameters:
    voxels_topic: "openral/world_voxels"
kernel_mirror:
  ros__parameters:
    map_topic: "/openral/world_voxels"
    camera_info_topic: ""
    joint_topic: ""
    use_sim_time: false
stop_record:
  ros__parameters:
    scene: [""]
    layouts: ""
    seeds: ""
    keyframe: ""
    states: ""
    assets: [""]
    root: ""
    overwrite: false
    keep_alive: false
    once: false
    folder_limit_mb: 1024.0
