# Part of libndcopy itself, but written on its public interface alone.
target_sources(ndcopy PRIVATE chunk_loop.cpp field.cpp field_state.cpp idle_stream.cpp
                              stream_pool.cpp tracker.cpp)
