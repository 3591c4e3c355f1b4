std_msgs/Header header
uint8 kind
uint8 severity
string evidence_json
string rskill_id
string trace_id
