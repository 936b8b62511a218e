# The C interface is part of libndcopy itself.
target_sources(ndcopy PRIVATE boundary.cpp copy.cpp device.cpp stream.cpp view.cpp)
