std_msgs/Header header
bool latched
uint8 drop_reason
string detail
string rskill_id
string trace_id
