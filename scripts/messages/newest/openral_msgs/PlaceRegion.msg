string frame_id
geometry_msgs/Pose pose
geometry_msgs/Vector3 half_extents
AttachedCollisionPrimitive[] geometry
int64 stamp_ns
