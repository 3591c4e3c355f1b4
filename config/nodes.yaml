# Parameters of the nodes. Each node reads its defaults from here; launch arguments,
# a params_file, `graph` flags and --ros-args override them. descriptions.yaml explains each one.
# A topic with no leading slash follows the nodes' namespace.
/**:
  ros__parameters:
    mode: "census"
    robot: ""
    profile: ""
    kernel_params: ""
    set: [""]
    camera: ""
    scene: [""]
    layouts: ""
    seeds: ""
    keyframe: ""
    states: ""
    assets: [""]
    out: ""
    overwrite: false
    run_id: ""
    timeout_s: 120.0
    odom_frame: ""
    cloud_topic: "openral/cameras/front_depth/points"
mapper:
  ros__parameters:
    voxels_topic: "openral/world_voxels"
stop_record:
  ros__parameters:
    root: ""
    keep_alive: false
monitor:
  ros__parameters:
    map_topic: "/openral/world_voxels"
    camera_info_topic: ""
    joint_topic: ""
    use_sim_time: false
    once: false
    folder_limit_mb: 1024.0
