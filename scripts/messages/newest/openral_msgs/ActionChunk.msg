# A stand-in: the monitor only counts these.
std_msgs/Header header
float64[] flat
