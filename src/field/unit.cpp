// This directory compiles as one unit: the standard headers take longer to read than its code.
// NOLINTBEGIN(bugprone-suspicious-include)
#include "field/chunk_loop.cpp"
#include "field/field.cpp"
#include "field/field_state.cpp"
#include "field/stream_pool.cpp"
#include "field/tracker.cpp"
// NOLINTEND(bugprone-suspicious-include)
