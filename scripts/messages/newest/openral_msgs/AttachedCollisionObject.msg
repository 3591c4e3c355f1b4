# Only the fields that the monitor reads, here and in the types that this holds.
string object_id
string attach_link
string[] touch_links
geometry_msgs/Pose pose_in_link
AttachedCollisionPrimitive[] primitives
int64 stamp_ns
bool support_contact_valid
SupportContactWitness support_contact
uint32 epoch
string released_by_link
