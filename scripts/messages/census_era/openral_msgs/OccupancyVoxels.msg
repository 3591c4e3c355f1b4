std_msgs/Header header
geometry_msgs/Point origin
float64 resolution
uint32 size_x
uint32 size_y
uint32 size_z
uint8[] occupancy
