uint8 shape_type
float64[] shape_dimensions
geometry_msgs/Pose pose_in_object
float64[] tight_dop_lo
float64[] tight_dop_hi
float64[] tight_hull_vertices
