string target_id
string object_id
float64 timeout_s
int64 stamp_ns
bool active
bool region_valid
PlaceRegion region
